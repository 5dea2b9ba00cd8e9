//! The tables of a run: passes, datatypes and windows, and what their buffers hold.

use super::{Plan, Sweep, VARIED_WINDOWS};
use crate::benchmarks::Flags;
use crate::data::Init;

impl Plan<'_> {
    pub(super) fn make_sweeps(&mut self) -> Result<Vec<Sweep>, String> {
        let datatypes = self.options.datatypes(self.spec.datatype);
        let windows = match (self.options.vary_window, self.spec.takes(Flags::WINDOW)) {
            (true, _) => VARIED_WINDOWS.to_vec(),
            (false, true) => vec![self.options.window_size() as usize],
            (false, false) => vec![1],
        };
        let mut sweeps = Vec::new();
        for (pass, receive) in self.passes() {
            let (send, receive) = self.contents(receive)?;
            for &datatype in &datatypes {
                for &window in &windows {
                    let (pass, opens_pass) = (pass.clone(), datatype == datatypes[0]);
                    let sweep = Sweep {
                        pass,
                        opens_pass,
                        datatype,
                        window,
                        sizes: Vec::new(),
                        send,
                        receive,
                    };
                    sweeps.push(Sweep {
                        sizes: self.sizes(&sweep)?,
                        ..sweep
                    });
                }
            }
        }
        Ok(sweeps)
    }

    /// Each pass's label, and the receive buffer's contents if the user chose them.
    fn passes(&self) -> Vec<(Option<String>, Option<Init>)> {
        let passes = &self.options.passes;
        if passes.is_empty() {
            return vec![(None, self.options.recv_init)];
        }
        let label = |index: usize, init: Init| match passes[..index]
            .iter()
            .filter(|earlier| **earlier == init)
            .count()
        {
            0 => init.name(),
            earlier => format!("{}#{}", init.name(), earlier + 1),
        };
        passes
            .iter()
            .enumerate()
            .map(|(index, &init)| (Some(label(index, init)), Some(init)))
            .collect()
    }

    /// The contents of the send and receive buffers.
    fn contents(&mut self, receive: Option<Init>) -> Result<(Init, Init), String> {
        let (send, default) = (self.options.send_init, self.spec.fill);
        if !self.options.in_place {
            if send == Some(Init::Untouched) {
                let message = "an untouched send buffer reads the kernel's one zero page, which stays in the \
                               cache and can inflate bandwidth";
                self.warn("untouched_send", message.into());
            }
            return Ok((
                send.unwrap_or(default.send),
                receive.unwrap_or(default.receive),
            ));
        }
        let one_buffer = "in place (-l), one buffer is both sent and received, so it cannot be";
        match (send, receive) {
            (None, Some(Init::Untouched)) => Err(format!(
                "{one_buffer} untouched and also hold data to send; add --send-init untouched, or drop -l"
            )),
            (Some(send), Some(receive)) if send != receive => Err(format!(
                "{one_buffer} both {} and {}",
                send.name(),
                receive.name()
            )),
            _ => {
                let both = receive.or(send).unwrap_or(default.receive);
                Ok((both, both))
            }
        }
    }
}

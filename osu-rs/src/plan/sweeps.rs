//! The tables of a run: passes, datatypes and windows, and what their buffers hold.

use osu_model::cause;

use super::sizes::asked_sizes;
use super::{Plan, Sweep};
use crate::data::{Datatype, Init};
use crate::options::{Flags, VARIED_WINDOWS};

impl Plan<'_> {
    pub(super) fn make_sweeps(&mut self) -> Result<Vec<Sweep>, String> {
        let datatypes = self.datatypes();
        let windows = match self.options.sweep.window {
            _ if !self.spec.takes(Flags::WINDOW) => vec![1],
            Some(window) => vec![window],
            None => VARIED_WINDOWS.to_vec(),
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

    /// Without `-T`, sizes too small for the benchmark's own type are taken as bytes, as OMB 7.4
    /// takes all of them.
    fn datatypes(&self) -> Vec<Datatype> {
        let (own, largest) = (
            self.spec.datatype,
            asked_sizes(&self.spec, &self.options).1.pop(),
        );
        match &self.options.sweep.datatypes[..] {
            [] if largest.is_some_and(|size| size < own.bytes()) => vec![Datatype::Char],
            [] => vec![own],
            given => given.to_vec(),
        }
    }

    /// Each pass's label, and the receive buffer's contents if the user chose them.
    fn passes(&self) -> Vec<(Option<String>, Option<Init>)> {
        let passes = &self.options.buffers.passes;
        if passes.is_empty() {
            return vec![(None, self.options.buffers.receive)];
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
        let (send, default) = (self.options.buffers.send, self.spec.fill);
        if !self.options.collective.in_place {
            if send == Some(Init::Untouched) {
                let message = "an untouched send buffer reads the kernel's one zero page, which stays in the \
                               cache and can inflate bandwidth";
                self.warn(cause::UNTOUCHED_SEND, message.into());
            }
            return Ok((
                send.unwrap_or(default.send),
                receive.unwrap_or(default.receive),
            ));
        }
        let one_buffer = "in place (-l), one buffer is both sent and received, so it cannot be";
        match (send, receive) {
            (None, Some(Init::Untouched)) => {
                // --send-init holds for every pass, so it would contradict the others.
                let passes = &self.options.buffers.passes;
                let remedy = match passes.iter().all(|init| *init == Init::Untouched) {
                    true => "add --send-init untouched",
                    false => {
                        "give that pass a launch of its own, with --passes untouched --send-init untouched"
                    }
                };
                Err(format!(
                    "{one_buffer} untouched and also hold data to send; {remedy}, or drop -l"
                ))
            }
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

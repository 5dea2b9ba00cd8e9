//! A barrier decides in which order the ranks enter the next call, so a faster one can cost that
//! call more than it saves.

use osu_model::words;

use super::race::DEFAULT;
use super::track::{Finish, Track};
use crate::job::Recorder;

/// Races the barrier again without its winner, until one slows down none of the `others`.
/// All ranks call this together.
pub fn spare_others(
    barrier: &mut Track,
    finish: &mut Finish,
    others: &mut [(Track, Vec<Finish>)],
    recorder: &mut Recorder,
) {
    let sizes = (others.iter().enumerate())
        .flat_map(|(other, (_, finishes))| finishes.iter().map(move |size| (other, *size)));
    let mut sizes = Vec::from_iter(sizes);
    while finish.winner != DEFAULT {
        let Some(why) = objection(barrier, finish, others, &mut sizes, recorder) else {
            return;
        };
        barrier.barred.push((finish.winner, why));
        match barrier.race(finish.size) {
            Some(next) => *finish = next,
            None => finish.keep_default(),
        }
    }
}

/// Why the winner may not have a rule. The size that it slows down moves to the front of
/// `sizes`, as the next algorithm is likeliest to fail there too.
fn objection(
    barrier: &Track,
    &Finish { winner, times, .. }: &Finish,
    others: &mut [(Track, Vec<Finish>)],
    sizes: &mut [(usize, Finish)],
    recorder: &mut Recorder,
) -> Option<String> {
    let (control, name) = (barrier.control, &barrier.algorithms[winner].name);
    let lanes = [DEFAULT, winner].map(|own| &barrier.lanes[own]);
    let mut last = None;
    for index in 0..sizes.len() {
        let (other, finish) = sizes[index];
        let track = &mut others[other].0;
        let collective = track.plan.spec.entry.name;
        if last.replace(other) != Some(other) && control.is_root() {
            let news = format!("tune: timing {collective} after the barrier {name}");
            recorder.output().remark(&news);
        }
        let Some(slowdown) = track.slowdown(&finish, lanes, times[0] - times[1]) else {
            return Some("--budget left no time to try before the other collectives".into());
        };
        recorder.wires.read(control, Vec::new());
        if let Some(ratio) = slowdown {
            sizes[..=index].rotate_right(1);
            let at = words::at_size(Some(finish.size as u64));
            let percent = 100.0 * (ratio - 1.0);
            return Some(format!(
                "made a following {collective}{at} {percent:.0}% slower"
            ));
        }
    }
    None
}

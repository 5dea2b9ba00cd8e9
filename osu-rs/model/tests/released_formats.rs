//! A record of each released format version opens whole. The fixtures are never changed.

use osu_model::record::{Line, Status};
use serde_json::Value;

/// Whether `now` holds everything that `saved` does.
fn keeps(now: &Value, saved: &Value) -> bool {
    match (now, saved) {
        (Value::Object(now), Value::Object(saved)) => saved
            .iter()
            .all(|(key, saved)| now.get(key).is_some_and(|now| keeps(now, saved))),
        (Value::Array(now), Value::Array(saved)) => {
            now.len() == saved.len() && now.iter().zip(saved).all(|(now, saved)| keeps(now, saved))
        }
        _ => now == saved,
    }
}

fn read_whole(record: &str) -> Vec<Line> {
    let read = |saved: &str| {
        let line = Line::from_json(saved).unwrap();
        let [now, saved] =
            [line.to_json().as_str(), saved].map(|text| text.parse::<Value>().unwrap());
        assert!(keeps(&now, &saved), "{now}\nlost part of\n{saved}");
        line
    };
    record.lines().map(read).collect()
}

#[test]
fn version_1_loses_no_field() {
    let lines = read_whole(include_str!("fixtures/record-v1.jsonl"));
    assert!(matches!(&lines[0], Line::Run(run) if run.format_version == 1 && run.ranks.len() == 2));
    assert!(
        matches!(lines.last(), Some(Line::End(end)) if end.status == Status::Complete && end.rows == 4)
    );
}

/// A soak run of the suite with a link map, on a stand-in GPU, that SIGTERM ended.
#[test]
fn version_1_of_the_cluster_checks_loses_no_field() {
    let lines = read_whole(include_str!("fixtures/record-v1-cluster.jsonl"));
    assert!(
        lines
            .iter()
            .any(|line| matches!(line, Line::Slow(slow) if slow.ranks == [0, 2]))
    );
    assert!(matches!(lines.last(), Some(Line::End(end)) if end.stopped_by.is_some()));
}

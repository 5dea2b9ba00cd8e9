//! Times in messages.

/// `0.35 s`, `4.2 s`, `75 s`, `12 min`, `2.5 h`.
pub fn time(seconds: f64) -> String {
    let rounded = |value: f64, steps: f64| (value * steps).round() / steps;
    match seconds {
        ..0.01 => format!("{} ms", rounded(seconds * 1e3, 1e3)),
        ..1.0 => format!("{} s", rounded(seconds, 100.0)),
        ..60.0 => format!("{} s", rounded(seconds, 10.0)),
        ..600.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{} h", rounded(seconds / 3600.0, 10.0)),
    }
}

/// With no more digits than a forecast deserves.
pub fn about(seconds: f64) -> String {
    let step = match seconds {
        ..20.0 => 1.0,
        ..120.0 => 5.0,
        ..600.0 => return format!("about {:.0} min", seconds / 60.0),
        _ => 60.0,
    };
    format!("about {}", time((seconds / step).round().max(1.0) * step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_get_a_fitting_unit() {
        let times = [0.001, 0.354, 5.0, 19.44, 300.0, 725.0, 9000.0].map(time);
        let expected = "1 ms, 0.35 s, 5 s, 19.4 s, 300 s, 12 min, 2.5 h";
        assert_eq!(times.join(", "), expected);
        let forecasts = [0.0, 7.4, 43.0, 200.0, 4000.0].map(about);
        let expected = "about 1 s, about 7 s, about 45 s, about 3 min, about 67 min";
        assert_eq!(forecasts.join(", "), expected);
    }
}

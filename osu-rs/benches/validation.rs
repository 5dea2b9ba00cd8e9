//! How fast `-c` writes and checks its data, beside a plain copy of the same bytes.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use osu_rs::data::{Datatype, Series, Stream};

fn validation(criterion: &mut Criterion) {
    for (name, len) in [("16 KiB", 16 << 10), ("4 MiB", 4 << 20)] {
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Bytes(len as u64));
        let (mut message, source) = (vec![0; len], vec![1; len]);
        group.bench_function("copy", |bench| {
            bench.iter(|| black_box(&mut message).copy_from_slice(&source))
        });

        let stream = Stream::new(0, 0, 1);
        group.bench_function("fill bytes", |bench| {
            bench.iter(|| stream.fill(black_box(&mut message)))
        });
        stream.fill(&mut message);
        group.bench_function("check bytes", |bench| {
            bench.iter(|| stream.check(black_box(&message)).unwrap())
        });

        let sums = Series::sums(Datatype::Float, 2, 1);
        group.bench_function("fill floats", |bench| {
            bench.iter(|| sums.fill(black_box(&mut message)))
        });
        sums.fill(&mut message);
        group.bench_function("check floats", |bench| {
            bench.iter(|| sums.check(0, black_box(&message)).unwrap())
        });
    }
}

criterion_group!(benches, validation);
criterion_main!(benches);

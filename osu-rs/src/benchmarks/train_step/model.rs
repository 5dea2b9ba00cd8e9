//! The gradients of a network: their sizes, and each one's share of the computation.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::options::pair_file;
use crate::options::shapes::ModelChoice;

#[derive(Debug, Serialize, Deserialize)]
pub struct Model {
    /// One for each tensor of weights, in the order of the forward pass. Never empty.
    pub layers: Vec<Layer>,
    /// A preset's default.
    pub compute_time: Option<Duration>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Layer {
    pub parameters: u32,
    /// Its computation, in any unit.
    pub work: f64,
}

/// Weights that are each used at `side` × `side` positions of an image.
fn layer(parameters: u32, side: u32) -> Layer {
    Layer {
        parameters,
        work: f64::from(parameters) * f64::from(side * side),
    }
}

impl Model {
    pub fn named(choice: &ModelChoice) -> Result<Self, String> {
        let preset = |layers, milliseconds| Self {
            layers,
            compute_time: Some(Duration::from_millis(milliseconds)),
        };
        match choice {
            ModelChoice::Mnist => Ok(preset(mnist(), 5)),
            ModelChoice::Resnet50 => Ok(preset(resnet50(), 100)),
            ModelChoice::File(name) if !name.exists() => Err(format!(
                "--model {} is neither mnist, resnet50 nor a file",
                name.display()
            )),
            ModelChoice::File(name) => Ok(Self {
                layers: read(name)?,
                compute_time: None,
            }),
        }
    }
}

fn read(path: &Path) -> Result<Vec<Layer>, String> {
    let lines = pair_file::read_with_default(path, ["parameters", "compute"], 1)?;
    let layer = |line: &pair_file::Pair| match line.numbers {
        [0, _] => Err(line.fault(
            path,
            "a layer without parameters has no gradient; leave it out",
        )),
        [parameters, work] => Ok(Layer {
            parameters,
            work: work.into(),
        }),
    };
    let layers = lines.iter().map(layer).collect::<Result<Vec<_>, _>>()?;
    if layers.iter().all(|layer| layer.work == 0.0) {
        return Err(format!("{} gives no layer any compute", path.display()));
    }
    Ok(layers)
}

/// The convnet of Horovod's MNIST examples: two 3×3 convolutions and two dense layers.
fn mnist() -> Vec<Layer> {
    let shapes = [
        (9, 32, 26),
        (9 * 32, 64, 24),
        (12 * 12 * 64, 128, 1),
        (128, 10, 1),
    ];
    let with_bias = |(inputs, outputs, side)| [layer(inputs * outputs, side), layer(outputs, side)];
    shapes.into_iter().flat_map(with_bias).collect()
}

/// ResNet-50 v1.5, on images of 224×224.
fn resnet50() -> Vec<Layer> {
    let mut layers = Vec::new();
    // Each convolution is followed by a batch normalisation's scale and shift.
    let mut convolve = |inputs: u32, outputs: u32, side: u32| {
        layers
            .extend([inputs * outputs, outputs, outputs].map(|parameters| layer(parameters, side)));
    };
    convolve(7 * 7 * 3, 64, 112);
    let (mut channels, mut side_before) = (64, 56);
    for (blocks, width, side) in [(3, 64, 56), (4, 128, 28), (6, 256, 14), (3, 512, 7)] {
        for block in 0..blocks {
            convolve(channels, width, side_before);
            convolve(3 * 3 * width, width, side);
            convolve(width, 4 * width, side);
            if block == 0 {
                convolve(channels, 4 * width, side);
            }
            (channels, side_before) = (4 * width, side);
        }
    }
    layers.extend([layer(channels * 1000, 1), layer(1000, 1)]);
    layers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_presets_have_their_published_sizes() {
        let sizes = |layers: &[Layer]| {
            (
                layers.len(),
                layers.iter().map(|layer| layer.parameters).sum::<u32>(),
            )
        };
        assert_eq!(sizes(&mnist()), (8, 1_199_882));
        assert_eq!(sizes(&resnet50()), (161, 25_557_032));
        let multiply_adds: f64 = resnet50().iter().map(|layer| layer.work).sum();
        assert_eq!((multiply_adds / 1e8).round(), 41.0);
    }
}

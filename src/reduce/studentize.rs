//! Each replicate's own standard error, by the delta method.
//!
//! The covariance of two statistics of sums is `gₐᵀ C g_b`, with `g` their gradients and `C` the
//! covariance of the sums. `C` comes from the sums of products of features, so it is drawn in the
//! same pass as they are.

use super::features::{Features, Part};
use crate::draw::Tile;
use crate::matrix::{Frame, Panel, largest, pieces};
use crate::runtime::simd::vectorized;
use crate::runtime::{Result, require};
use std::collections::BTreeMap;

const MAX_PRODUCTS: usize = 20_000;

pub struct Studentizer<'a> {
    features: &'a Features<'a>,
    /// Products are taken in these frames, so that they neither cancel nor overflow.
    frames: Vec<Frame>,
    products: Vec<(usize, usize)>,
    /// Two parts, and for each pair of their features the position of that product.
    pairs: Vec<(&'a Part<'a>, &'a Part<'a>, Vec<usize>)>,
}

/// Room for one part's sums, two of its results, and two gradients.
#[derive(Default)]
pub struct Workspace([Vec<f64>; 5]);

impl<'a> Studentizer<'a> {
    /// `pairs` are positions among the call's statistics.
    pub fn new(features: &'a Features<'a>, units: usize, pairs: &[(usize, usize)]) -> Result<Self> {
        let mut studentizer =
            Self { features, frames: Vec::new(), products: Vec::new(), pairs: Vec::new() };
        let mut positions = BTreeMap::new();
        for &(a, b) in pairs {
            let part = |index| features.parts.iter().find(|part| part.index == index);
            require!(
                part(a).and(part(b)).is_some(),
                "a studentized interval needs statistics of sums"
            );
            let (a, b) = (part(a).expect("checked"), part(b).expect("checked"));
            let mut own = Vec::new();
            for (i, j) in
                a.columns.clone().flat_map(|i| b.columns.clone().map(move |j| (i.min(j), i.max(j))))
            {
                own.push(*positions.entry((i, j)).or_insert_with(|| {
                    studentizer.products.push((i, j));
                    features.width() + studentizer.products.len() - 1
                }));
                require!(
                    positions.len() <= MAX_PRODUCTS,
                    "these statistics are too large to studentize; use another method"
                );
            }
            studentizer.pairs.push((a, b, own));
        }
        if !pairs.is_empty() {
            let mut panel = features.panel(features.width())?;
            let mut extents = vec![(0.0, 0.0); features.width()];
            for piece in pieces(0..units, features.panel_rows()) {
                features.fill(piece.clone(), &mut panel);
                for ((centre, reach), values) in extents.iter_mut().zip(panel.columns_mut(0)) {
                    if piece.start == 0 {
                        *centre = Frame::sampled_median(values.len(), |unit| values[unit]);
                    }
                    *reach = largest(values, |value| (value - *centre).abs()).max(*reach);
                }
            }
            studentizer.frames =
                extents.into_iter().map(|(centre, reach)| Frame::new(centre, reach)).collect();
        }
        Ok(studentizer)
    }

    /// The number of sums: the features, then the products.
    pub fn width(&self) -> usize {
        self.features.width() + self.products.len()
    }

    pub fn outputs(&self) -> usize {
        self.pairs.iter().map(|(a, b, _)| a.outputs.len().max(b.outputs.len())).sum()
    }

    pub fn add_products(&self, panel: &mut Panel) {
        vectorized!(for (index, &(i, j)) in self.products.iter().enumerate() {
            let (of_i, of_j) = (self.frames[i], self.frames[j]);
            panel.combine(self.features.width() + index, (i, j), |a, b| {
                of_i.standard(a) * of_j.standard(b)
            });
        });
    }

    /// Turns one stratum's sums of products into its unbiased share of the covariance of the sums.
    #[inline]
    pub fn close_stratum(&self, tile: &Tile, sums: &mut [f64]) {
        let (n, (sums, products)) = (tile.size, sums.split_at_mut(self.features.width()));
        let standard = |i: usize| self.frames[i].standard(sums[i] / n);
        let correction = n / (n - 1.0 - f64::from(tile.knifed));
        for (product, &(i, j)) in products.iter_mut().zip(&self.products) {
            *product = correction * (*product - n * standard(i) * standard(j));
        }
    }

    /// Output by output, the slope along each framed sum, by a forward difference.
    #[inline]
    fn gradient(
        &self,
        part: &Part,
        total: f64,
        sums: &[f64],
        [own, at_rest, moved]: [&mut Vec<f64>; 3],
        out: &mut Vec<f64>,
    ) {
        let (features, outputs) = (part.columns.len(), part.outputs.len());
        own.clear();
        own.extend(sums[part.columns.clone()].iter().copied());
        at_rest.resize(outputs, 0.0);
        moved.resize(outputs, 0.0);
        out.resize(outputs * features, 0.0);
        part.finish_unshifted(total, own, at_rest);
        for (feature, frame) in self.frames[part.columns.clone()].iter().enumerate() {
            let before = own[feature];
            own[feature] += 1e-8 * (before.abs() + frame.scale);
            part.finish_unshifted(total, own, moved);
            let per_unit = frame.scale / (std::mem::replace(&mut own[feature], before) - before);
            for output in 0..outputs {
                out[output * features + feature] = (moved[output] - at_rest[output]) * per_unit;
            }
        }
    }

    /// Writes each covariance as its signed square root, which is in range whenever the statistics
    /// are. For a statistic with itself, that is its standard error.
    #[inline]
    pub fn finish(
        &self,
        total: f64,
        sums: &[f64],
        Workspace([own, at_rest, moved, of_a, of_b]): &mut Workspace,
        out: &mut [f64],
    ) {
        let mut out = out.iter_mut();
        for (a, b, products) in &self.pairs {
            self.gradient(a, total, sums, [own, at_rest, moved], of_a);
            if a.index != b.index {
                self.gradient(b, total, sums, [own, at_rest, moved], of_b);
            }
            let of_b = if a.index == b.index { &*of_a } else { &*of_b };
            for (output, slot) in (0..a.outputs.len().max(b.outputs.len())).zip(&mut out) {
                let [left, right] = [(a, &*of_a), (b, of_b)].map(|(part, slopes)| {
                    &slopes[output.min(part.outputs.len() - 1) * part.columns.len()..]
                        [..part.columns.len()]
                });
                let size = left
                    .iter()
                    .chain(right)
                    .fold(f64::MIN_POSITIVE, |size, slope| slope.abs().max(size));
                let (mut covariance, mut products, unit) = (0.0, products.iter(), 1.0 / size);
                for slope in left {
                    let row: f64 = right
                        .iter()
                        .zip(&mut products)
                        .map(|(other, &product)| other * unit * sums[product])
                        .sum();
                    covariance += slope * unit * row;
                }
                *slot = (covariance.abs().sqrt() * size).copysign(covariance);
            }
        }
    }
}

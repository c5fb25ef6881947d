//! Each replicate's own standard error, by the delta method.
//!
//! The covariance of two statistics of sums is `gₐᵀ C g_b`, with `g` their gradients and `C` the
//! covariance of the sums. `C` comes from the sums of products of features, so it is drawn in the
//! same pass as they are.

use super::features::{Features, Part};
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

/// Room for three numbers of each replicate, and two gradients.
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

    /// Turns one stratum's sums of products, in each row, into its unbiased share of the covariance
    /// of the sums.
    pub fn close_stratum(&self, (n, is_knifed): (f64, bool), rows: &mut [f64]) {
        let (correction, share) = (n / (n - 1.0 - f64::from(is_knifed)), 1.0 / n);
        for (product, &(i, j)) in (self.features.width()..).zip(&self.products) {
            let (of_i, of_j) = (self.frames[i], self.frames[j]);
            for sums in rows.chunks_exact_mut(self.width()) {
                let of_means = n * of_i.standard(sums[i] * share) * of_j.standard(sums[j] * share);
                sums[product] = correction * (sums[product] - of_means);
            }
        }
    }

    /// The slope along each framed sum, by a forward difference: for each feature and each output
    /// in turn, that of every row.
    fn gradients(
        &self,
        part: &Part,
        (total, rows): (f64, &mut [f64]),
        [before, at_rest, moved]: [&mut Vec<f64>; 3],
        out: &mut Vec<f64>,
    ) {
        let (width, outputs) = (self.width(), part.outputs.len());
        let count = rows.len() / width;
        before.resize(count, 0.0);
        at_rest.resize(count * outputs, 0.0);
        moved.resize(count * outputs, 0.0);
        out.resize(count * outputs * part.columns.len(), 0.0);
        part.finish_unshifted(total, (rows, width), at_rest);
        for (feature, slopes) in part.columns.clone().zip(out.chunks_exact_mut(count * outputs)) {
            let scale = self.frames[feature].scale;
            for (sums, before) in rows.chunks_exact_mut(width).zip(&mut *before) {
                *before = sums[feature];
                sums[feature] += 1e-8 * (before.abs() + scale);
            }
            part.finish_unshifted(total, (rows, width), moved);
            for (sums, step) in rows.chunks_exact_mut(width).zip(&mut *before) {
                *step = std::mem::replace(&mut sums[feature], *step) - *step;
            }
            for (output, slopes) in slopes.chunks_exact_mut(count).enumerate() {
                let values = moved.chunks_exact(outputs).zip(at_rest.chunks_exact(outputs));
                slopes
                    .iter_mut()
                    .zip(values)
                    .for_each(|(slot, (moved, at_rest))| *slot = moved[output] - at_rest[output]);
                vectorized!(
                    slopes
                        .iter_mut()
                        .zip(&*before)
                        .for_each(|(slope, step)| *slope *= scale / step)
                );
            }
        }
    }

    /// Writes each covariance, from column `first` on, as its signed square root, which is in range
    /// whenever the statistics are. For a statistic with itself, that is its standard error.
    pub fn finish(
        &self,
        total: f64,
        rows: &mut [f64],
        Workspace([sizes, units, roots, of_a, of_b]): &mut Workspace,
        (out, outputs, first): (&mut [f64], usize, usize),
    ) {
        let (width, count, mut column) = (self.width(), out.len() / outputs, first);
        for (a, b, products) in &self.pairs {
            self.gradients(a, (total, rows), [sizes, units, roots], of_a);
            if a.index != b.index {
                self.gradients(b, (total, rows), [sizes, units, roots], of_b);
            }
            let of_b = if a.index == b.index { &*of_a } else { &*of_b };
            for output in 0..a.outputs.len().max(b.outputs.len()) {
                let [left, right] = [(a, &*of_a), (b, of_b)].map(|(part, slopes)| {
                    let outputs = part.outputs.len();
                    slopes.chunks_exact(count).skip(output.min(outputs - 1)).step_by(outputs)
                });
                let (sizes, units, roots) =
                    (&mut sizes[..count], &mut units[..count], &mut roots[..count]);
                vectorized!({
                    sizes.fill(f64::MIN_POSITIVE);
                    for slopes in left.clone().chain(right.clone()) {
                        sizes.iter_mut().zip(slopes).for_each(|(size, slope)| {
                            *size = if slope.abs() > *size { slope.abs() } else { *size }
                        });
                    }
                    units.iter_mut().zip(&*sizes).for_each(|(unit, size)| *unit = 1.0 / size);
                    roots.fill(0.0);
                    let pairs = left.flat_map(|left| right.clone().map(move |right| (left, right)));
                    for ((left, right), &product) in pairs.zip(products) {
                        let terms =
                            left.iter().zip(right).zip(units.iter().zip(rows.chunks_exact(width)));
                        for (covariance, ((left, right), (unit, sums))) in
                            roots.iter_mut().zip(terms)
                        {
                            *covariance += left * unit * (right * unit) * sums[product];
                        }
                    }
                    roots.iter_mut().zip(&*sizes).for_each(|(root, size)| {
                        *root = (root.abs().sqrt() * size).copysign(*root)
                    });
                });
                out.chunks_exact_mut(outputs)
                    .zip(roots)
                    .for_each(|(row, root)| row[column] = *root);
                column += 1;
            }
        }
    }
}

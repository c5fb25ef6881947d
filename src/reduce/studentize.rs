//! Each replicate's own standard error, by the delta method.
//!
//! The covariance of two statistics of sums is `gₐᵀ C g_b`, with `g` their gradients and `C` the
//! covariance of the sums. `C` comes from the sums of products of features, so it is drawn in the
//! same pass as they are.

use super::features::{Features, Part};
use crate::matrix::{Panel, SparseColumn, Standardization, largest, pieces};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use std::collections::BTreeMap;

/// The most products of features for one pair of statistics.
const MAX_PRODUCTS: usize = 20_000;

pub struct Studentizer<'a> {
    features: &'a Features<'a>,
    /// Products are taken in these standardizations, so that they neither cancel nor overflow.
    standardizations: Vec<Standardization>,
    products: Vec<(usize, usize)>,
    /// Their values, if the features are sparse.
    pub sparse_products: Vec<SparseColumn>,
    /// Two parts, and for each pair of their features the position of that product.
    pairs: Vec<(&'a Part<'a>, &'a Part<'a>, Vec<usize>)>,
}

/// A row for each replicate: two numbers, one part's values, and two parts' slopes.
pub struct Workspace([Panel; 4]);

impl<'a> Studentizer<'a> {
    /// `pairs` are positions among the call's statistics.
    pub fn new(
        job: &Job,
        features: &'a Features<'a>,
        units: usize,
        pairs: &[(usize, usize)],
    ) -> Result<Self> {
        let mut studentizer = Self {
            features,
            standardizations: Vec::new(),
            products: Vec::new(),
            sparse_products: Vec::new(),
            pairs: Vec::new(),
        };
        let mut positions = BTreeMap::new();
        for &(a, b) in pairs {
            let part = |index| {
                let found = features.parts.binary_search_by_key(&index, |part| part.index);
                found.ok().map(|position| &features.parts[position])
            };
            require!(
                part(a).and(part(b)).is_some(),
                "a studentized interval needs statistics of sums"
            );
            let (a, b) = (part(a).expect("checked"), part(b).expect("checked"));
            require!(
                a.columns.len() * b.columns.len() / (1 + usize::from(a.index == b.index))
                    <= MAX_PRODUCTS,
                "these statistics are too large to studentize; use another method"
            );
            let mut products = Vec::new();
            for (i, j) in
                a.columns.clone().flat_map(|i| b.columns.clone().map(move |j| (i.min(j), i.max(j))))
            {
                products.push(*positions.entry((i, j)).or_insert_with(|| {
                    studentizer.products.push((i, j));
                    features.width() + studentizer.products.len() - 1
                }));
            }
            studentizer.pairs.push((a, b, products));
        }
        match &features.sparse {
            _ if pairs.is_empty() => {}
            Some(columns) => studentizer.multiply_sparse(job, columns)?,
            None => studentizer.standardize(job, units)?,
        }
        Ok(studentizer)
    }

    fn standardize(&mut self, job: &Job, units: usize) -> Result<()> {
        let features = self.features;
        let mut panel = features.panel(features.width())?;
        let mut extents = vec![(0.0, 0.0); features.width()];
        for piece in pieces(0..units, features.panel_rows()) {
            job.check()?;
            features.fill(piece.clone(), &mut panel);
            for ((centre, reach), values) in extents.iter_mut().zip(panel.columns_mut(0)) {
                if piece.start == 0 {
                    *centre = Standardization::sampled_median(values.len(), |unit| values[unit]);
                }
                *reach = largest(values, |value| (value - *centre).abs()).max(*reach);
            }
        }
        self.standardizations = extents
            .into_iter()
            .map(|(centre, reach)| Standardization::new(centre, reach))
            .collect();
        Ok(())
    }

    /// Sparse features are centred on zero, so their products are sparse too.
    fn multiply_sparse(&mut self, job: &Job, columns: &[SparseColumn]) -> Result<()> {
        let around_zero = |column: &SparseColumn| Standardization::around(0.0, &column.values);
        self.standardizations = memory::collect(columns.iter().map(around_zero))?;
        let mut pacer = job.pacer();
        self.sparse_products = memory::try_collect(self.products.iter().map(|&(i, j)| {
            pacer.step(columns[i].rows.len() + columns[j].rows.len())?;
            let [of_i, of_j] = [i, j].map(|feature| self.standardizations[feature]);
            columns[i].combine(&columns[j], |a, b| of_i.standard(a) * of_j.standard(b))
        }))?;
        Ok(())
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
            let (of_i, of_j) = (self.standardizations[i], self.standardizations[j]);
            panel.combine(self.features.width() + index, (i, j), |_, a, b| {
                of_i.standard(a) * of_j.standard(b)
            });
        });
    }

    /// Turns one stratum's sums of products, in each row, into its unbiased part of the covariance
    /// of the sums.
    pub fn close_stratum(&self, (n, is_knifed): (f64, bool), sums: &mut Panel) {
        let correction = n / (n - 1.0 - f64::from(is_knifed));
        let inverse = 1.0 / n;
        vectorized!(for (product, &(i, j)) in (self.features.width()..).zip(&self.products) {
            let (of_i, of_j) = (self.standardizations[i], self.standardizations[j]);
            sums.combine(product, (i, j), |sum, a, b| {
                correction * (sum - n * of_i.standard(a * inverse) * of_j.standard(b * inverse))
            });
        });
    }

    pub fn workspace(&self, rows: usize) -> Result<Workspace> {
        let parts = self.pairs.iter().flat_map(|(a, b, _)| [a, b]);
        let outputs = parts.clone().map(|part| part.outputs.len()).max().unwrap_or(0);
        let slopes = parts.map(|part| part.outputs.len() * part.columns.len()).max().unwrap_or(0);
        let panel = |columns| Panel::new(if self.pairs.is_empty() { 0 } else { rows }, columns);
        Ok(Workspace([panel(2)?, panel(outputs)?, panel(slopes)?, panel(slopes)?]))
    }

    /// The slope along a part's one standardized sum, if every replicate has the same.
    fn constant_slope(&self, part: &Part, total: f64) -> Option<f64> {
        Some(part.constant_slope(total)? * self.standardizations[part.columns.start].scale)
    }

    /// The slope along each standardized sum, by a forward difference: a column for each feature and each
    /// output in turn.
    fn gradients(
        &self,
        part: &Part,
        (total, sums): (f64, &mut Panel),
        (before, at_rest): (&mut [f64], &mut Panel),
        out: &mut Panel,
    ) {
        let (outputs, count) = (part.outputs.len(), sums.rows());
        part.finish_unshifted(total, sums, (at_rest, 0));
        for (index, feature) in part.columns.clone().enumerate() {
            let scale = self.standardizations[feature].scale;
            vectorized!(
                for (sum, before) in sums.column_mut(feature).iter_mut().zip(&mut *before) {
                    (*before, *sum) = (*sum, *sum + 1e-8 * (sum.abs() + scale));
                }
            );
            part.finish_unshifted(total, sums, (out, index * outputs));
            vectorized!({
                for (sum, slot) in sums.column_mut(feature).iter_mut().zip(&mut *before) {
                    (*sum, *slot) = (*slot, scale / (*sum - *slot));
                }
                for output in 0..outputs {
                    let slopes = out.whole_mut(index * outputs + output)[..count].iter_mut();
                    for ((slope, at_rest), per_step) in
                        slopes.zip(at_rest.whole(output)).zip(&*before)
                    {
                        *slope = (*slope - at_rest) * per_step;
                    }
                }
            });
        }
    }

    /// Writes each covariance, from column `first` on, as its signed square root, which is in range
    /// whenever the statistics are. For a statistic with itself, that is its standard error.
    pub fn finish(
        &self,
        total: f64,
        sums: &mut Panel,
        Workspace([numbers, at_rest, of_a, of_b]): &mut Workspace,
        (out, first): (&mut Panel, usize),
    ) {
        let (count, mut column) = (sums.rows(), first);
        for (a, b, products) in &self.pairs {
            if let (Some(of_a), Some(of_b)) =
                (self.constant_slope(a, total), self.constant_slope(b, total))
            {
                let slope = if a.index == b.index { of_a } else { of_a.sqrt() * of_b.sqrt() };
                vectorized!(for (root, sum) in
                    out.column_mut(column).iter_mut().zip(sums.whole(products[0]))
                {
                    *root = (sum.abs().sqrt() * slope).copysign(*sum);
                });
                column += 1;
                continue;
            }
            self.gradients(a, (total, sums), (numbers.whole_mut(0), at_rest), of_a);
            if a.index != b.index {
                self.gradients(b, (total, sums), (numbers.whole_mut(0), at_rest), of_b);
            }
            let of_b = if a.index == b.index { &*of_a } else { &*of_b };
            let mut numbers = numbers.columns_mut(0).map(|column| &mut column[..count]);
            let [sizes, units] = [(); 2].map(|()| numbers.next().expect("two columns"));
            for output in 0..a.outputs.len().max(b.outputs.len()) {
                let [left, right] = [(a, &*of_a), (b, of_b)].map(|(part, slopes)| {
                    let outputs = part.outputs.len();
                    (0..part.columns.len())
                        .map(move |index| slopes.whole(index * outputs + output.min(outputs - 1)))
                });
                let roots = out.column_mut(column);
                vectorized!({
                    sizes.fill(f64::MIN_POSITIVE);
                    for slopes in left.clone().chain(right.clone()) {
                        for (size, slope) in sizes.iter_mut().zip(slopes) {
                            *size = if slope.abs() > *size { slope.abs() } else { *size };
                        }
                    }
                    units.iter_mut().zip(&*sizes).for_each(|(unit, size)| *unit = 1.0 / size);
                    roots.fill(0.0);
                    let pairs = left.flat_map(|left| right.clone().map(move |right| (left, right)));
                    for ((left, right), &product) in pairs.zip(products) {
                        let terms =
                            left.iter().zip(right).zip(units.iter().zip(sums.whole(product)));
                        for (covariance, ((left, right), (unit, sum))) in
                            roots.iter_mut().zip(terms)
                        {
                            *covariance += left * unit * (right * unit) * sum;
                        }
                    }
                    for (root, size) in roots.iter_mut().zip(&*sizes) {
                        *root = (root.abs().sqrt() * size).copysign(*root);
                    }
                });
                column += 1;
            }
        }
    }
}

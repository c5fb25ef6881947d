//! How much of the response each column explains on its own.

use super::basis::{Basis, Dataset};
use super::factor::chunks;
use super::terms::Terms;
use crate::matrix::{Panel, add_cross_products, dot, pieces};
use crate::runtime::{Job, Result, memory};

/// Each column's R² on the response, or on the classes that it numbers if there are any. That rises
/// with the column's |z|, t and F.
pub fn explained_proportions(job: &Job, dataset: &Dataset, classes: usize) -> Result<Vec<f64>> {
    let (rows, columns) = (dataset.all_rows(), dataset.x.columns());
    let mut basis = Basis::sampled(&Terms::new(columns, 1)?, true, dataset, rows)?;
    if dataset.weights.is_some() {
        // A subsample may have met only rows of next to no weight.
        basis = Basis::exact(job, &basis.terms, true, dataset, rows)?;
    }
    let (width, targets) = (basis.width(), classes.max(1));
    // The panel's products with the ones, with each target, and column by column with itself.
    let parts = job.map(rows.len() * width, chunks(rows.len(), 8, 1024), |chunk| {
        let mut sums: Vec<f64> = memory::zero_grid(targets + 2, width)?;
        let mut panel = basis.panel(chunk.len())?;
        let mut left = Panel::new(panel.rows(), targets + 1)?;
        for piece in pieces(chunk, basis.panel_rows()) {
            job.check()?;
            basis.load_weighted(dataset, rows.slice(piece.clone()), &mut panel);
            left.set_rows(piece.len());
            for (index, out) in left.columns_mut(0).enumerate() {
                out.copy_from_slice(panel.column(if index == 1 && classes == 0 {
                    width - 1
                } else {
                    0
                }));
                if index > 0 && classes > 0 {
                    out.iter_mut()
                        .zip(&dataset.y[piece.start..])
                        .for_each(|(root, &class)| *root *= f64::from(class == (index - 1) as f64));
                }
            }
            let (products, squares) = sums.split_at_mut((targets + 1) * width);
            add_cross_products(&left, &panel, products);
            (0..width).for_each(|j| squares[j] += dot(panel.column(j), panel.column(j)));
        }
        Ok(sums)
    })?;
    let sum = |i: usize, j: usize| parts.iter().map(|part| part[i * width + j]).sum::<f64>();
    let centred = |i: usize, j: usize| sum(i, j) - sum(i, 0) * sum(0, j) / sum(0, 0);
    let spread = |j: usize| sum(targets + 1, j) - sum(0, j).powi(2) / sum(0, 0);
    let size = |target: usize| if classes == 0 { spread(width - 1) } else { sum(target, 0) };
    memory::collect((1..=columns).map(|j| {
        let present = (1..=targets).filter(|&target| size(target) > 0.0);
        let explained: f64 = present.map(|target| centred(target, j).powi(2) / size(target)).sum();
        if spread(j) > 0.0 { explained / spread(j) } else { 0.0 }
    }))
}

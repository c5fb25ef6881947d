//! The sampling design: what is drawn whole, and within which strata.

use crate::runtime::{Result, memory, require, reserve};
use bytemuck::Zeroable;
use std::ops::Range;

/// The units that a resample draws: rows, or clusters of rows, numbered stratum by stratum.
#[derive(Debug, Clone)]
pub struct Units<'a> {
    rows: usize,
    clusters: Option<&'a [u32]>,
    bounds: Vec<usize>,
    /// How many identical rows each row stands for.
    frequencies: Option<&'a [f64]>,
}

impl<'a> Units<'a> {
    /// `clusters` gives each row's unit. Stratum `h` is the units `bounds[h]..bounds[h + 1]`.
    pub fn new(rows: usize, clusters: Option<&'a [u32]>, bounds: Vec<usize>) -> Result<Self> {
        require!(bounds.len() > 1 && bounds[0] == 0, "the strata must start at unit 0");
        require!(bounds.is_sorted_by(|a, b| a < b), "a stratum is empty");
        require!(u32::try_from(rows).is_ok(), "there are more than {} rows", u32::MAX);
        let units = bounds[bounds.len() - 1];
        let is_covered = clusters.map_or(units == rows, |of_row| {
            of_row.len() == rows
                && units <= rows
                && of_row.iter().all(|&unit| (unit as usize) < units)
        });
        require!(is_covered, "the strata do not cover the units");
        // For copies of the bounds, and the tiles that list them.
        reserve::hold(4 * size_of_val(&bounds[..]))?;
        Ok(Self { rows, clusters, bounds, frequencies: None })
    }

    pub fn plain(rows: usize) -> Result<Self> {
        Self::new(rows, None, vec![0, rows])
    }

    pub fn of_cells(frequencies: &'a [f64], bounds: Vec<usize>) -> Result<Self> {
        Ok(Self { frequencies: Some(frequencies), ..Self::new(frequencies.len(), None, bounds)? })
    }

    pub fn frequencies(&self) -> Option<&'a [f64]> {
        self.frequencies
    }

    pub fn bounds(&self) -> &[usize] {
        &self.bounds
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn count(&self) -> usize {
        self.bounds[self.bounds.len() - 1]
    }

    pub fn clusters(&self) -> Option<&'a [u32]> {
        self.clusters
    }

    pub fn strata(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        self.bounds.windows(2).map(|pair| pair[0]..pair[1])
    }

    /// How many units a stratum stands for.
    pub fn size(&self, stratum: Range<usize>) -> f64 {
        self.frequencies
            .map_or(stratum.len() as f64, |frequencies| frequencies[stratum].iter().sum())
    }

    /// Whether the units are rows, all in one stratum.
    pub fn is_plain(&self) -> bool {
        self.clusters.is_none() && self.frequencies.is_none() && self.bounds.len() == 2
    }

    /// Whether a stratum of this size is drawn by the bootknife (Hesterberg, 2004): leave one unit
    /// out at random, and draw as many as before from the rest. That undoes the factor (n - 1) / n
    /// by which the bootstrap shrinks each stratum's variance. Past this size the factor is lost
    /// in Monte Carlo error.
    pub fn is_knifed(&self, stratum_size: usize) -> bool {
        self.bounds.len() > 2 && (2..=4096).contains(&stratum_size)
    }

    /// Scratch for [`Units::spread`].
    pub fn row_weights<W: Zeroable>(&self) -> Result<Vec<W>> {
        memory::zeros(self.clusters.map_or(0, <[u32]>::len))
    }

    /// Gives each row the weight of its unit.
    pub fn spread<'w, W: Copy>(&self, of_unit: &'w [W], of_row: &'w mut [W]) -> &'w [W] {
        let Some(clusters) = self.clusters else { return of_unit };
        of_row.iter_mut().zip(clusters).for_each(|(slot, &unit)| *slot = of_unit[unit as usize]);
        of_row
    }
}

//! Designs and schemes, for Python, and the rows that they draw for callbacks.

use super::arrays::{List, NewVector, Vector, optional};
use super::call::{Resources, ensure_room_for};
use crate::draw::blocks::{Blocks, Kind};
use crate::draw::relabel::Relabelling;
use crate::draw::weights::WeightDistribution;
use crate::draw::{Seed, Units, folds, indices, sides};
use crate::reduce::bootstrap::Scheme;
use crate::runtime::{memory, require};
use numpy::{IntoPyArray, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

/// The rows or the clusters of one group.
#[derive(FromPyObject)]
pub struct PyUnits<'py> {
    n_rows: usize,
    clusters: Option<Vector<'py, u32>>,
    bounds: List<usize>,
}

impl PyUnits<'_> {
    pub fn units(&self) -> PyResult<Units<'_>> {
        let bounds = memory::collect(self.bounds.0.iter().copied())?;
        Ok(Units::new(self.n_rows, optional(&self.clusters)?, bounds)?)
    }
}

#[derive(FromPyObject)]
pub struct PyDraw<'py> {
    name: PyBackedStr,
    block_lengths: Option<Vector<'py>>,
    values: Option<Vector<'py>>,
}

impl PyDraw<'_> {
    pub fn block_lengths(&self) -> PyResult<Option<&[f64]>> {
        optional(&self.block_lengths)
    }

    /// With the first group's block length.
    pub fn scheme(&self) -> PyResult<Scheme<'_>> {
        let length = self.block_lengths()?.and_then(<[f64]>::first).copied().unwrap_or(f64::NAN);
        Ok(match (&*self.name, optional(&self.values)?) {
            ("units", _) => Scheme::Units,
            ("stationary", _) => Scheme::Blocks(Kind::Stationary, length),
            ("circular", _) => Scheme::Blocks(Kind::Circular, length),
            ("moving", _) => Scheme::Blocks(Kind::Moving, length),
            ("dirichlet", _) => Scheme::Weights(WeightDistribution::Dirichlet),
            ("mammen", _) => Scheme::Weights(WeightDistribution::Mammen),
            ("normal", _) => Scheme::Weights(WeightDistribution::Normal),
            ("one_of", Some(values)) => Scheme::Weights(WeightDistribution::OneOf(values)),
            (name, _) => {
                return Err(PyValueError::new_err(format!("there is no scheme named {name:?}")));
            }
        })
    }
}

/// Fills `out` with the units of one resample after another, from `first` on.
#[pyfunction]
#[pyo3(signature = (out, units, draw, *, first, seed, resources))]
pub fn fill_units(
    py: Python,
    mut out: PyReadwriteArray1<u32>,
    units: PyUnits,
    draw: PyDraw,
    first: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<()> {
    let (out, units, scheme) = (out.as_slice_mut()?, units.units()?, draw.scheme()?);
    resources.run(py, |job| {
        require!(out.len().is_multiple_of(units.count()), "the output has the wrong size");
        let Scheme::Blocks(kind, length) = scheme else {
            return indices::resampled_units(job, Seed(seed), &units, first, out);
        };
        let blocks = Blocks::new(&units, kind, length, Seed(seed))?;
        (first..)
            .zip(out.chunks_mut(units.count()))
            .for_each(|(replicate, out)| blocks.write_rows(replicate, out));
        Ok(())
    })
}

/// Fills `out` with the labels of one permutation after another, from `first` on. Returns the
/// number of arrangements, if there are at most `n_resamples` and so they are listed.
#[pyfunction]
#[pyo3(signature = (out, units, labels, *, n_resamples, first, seed, resources))]
#[expect(clippy::too_many_arguments)]
pub fn fill_labels(
    py: Python,
    mut out: PyReadwriteArray1<u32>,
    units: PyUnits,
    labels: Vector<u32>,
    n_resamples: usize,
    first: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<Option<usize>> {
    let (out, units, labels) = (out.as_slice_mut()?, units.units()?, labels.as_slice()?);
    resources.run(py, |job| {
        let relabelling = Relabelling::new(&units, labels, n_resamples, Seed(seed))?;
        relabelling.write_labels(job, first, out).map(|()| relabelling.exact_count())
    })
}

/// Each unit's group for a jackknife that deletes groups, and the bounds of the groups' strata.
#[pyfunction]
pub fn deletion_groups<'py>(
    py: Python<'py>,
    units: PyUnits,
    wanted: usize,
    seed: u64,
) -> PyResult<(NewVector<'py, u32>, Vec<usize>)> {
    let units = units.units()?;
    let (groups, bounds) =
        Resources::SERIAL.run(py, |_| folds::deletion_groups(&units, wanted, Seed(seed)))?;
    ensure_room_for(1, bounds.len())?;
    Ok((groups.into_pyarray(py), bounds))
}

/// A few resamples, each as its rows in order and the rows that it missed.
#[pyfunction]
pub fn bags<'py>(
    py: Python<'py>,
    units: PyUnits,
    count: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<Vec<(NewVector<'py, u32>, NewVector<'py, u32>)>> {
    let units = units.units()?;
    let bags = resources.run(py, |job| sides::bags(job, &units, count, Seed(seed)))?;
    ensure_room_for(2 * bags.len(), 0)?;
    Ok(bags
        .into_iter()
        .map(|[rows, missed]| (rows.into_pyarray(py), missed.into_pyarray(py)))
        .collect())
}

/// The pairs of units that a stratified jackknife replaces by each other, end to end.
#[pyfunction]
pub fn replacements<'py>(py: Python<'py>, units: PyUnits) -> PyResult<NewVector<'py, u32>> {
    let pairs = crate::reduce::replacements::replacements(units.units()?.bounds())?;
    Ok(pairs.into_flattened().into_pyarray(py))
}

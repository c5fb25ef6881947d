//! Designs and schemes, for Python, and the rows that they draw for callbacks.

use super::arrays::{List, NewVector, Vector, optional};
use super::call::{Resources, ensure_room_for};
use crate::draw::blocks::{Blocks, Kind};
use crate::draw::relabel::Relabelling;
use crate::draw::weights::Law;
use crate::draw::{Seed, Units, folds, indices, sides};
use crate::reduce::bootstrap::Scheme;
use crate::runtime::{memory, require};
use numpy::{IntoPyArray, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The number of rows, each row's cluster, and the bounds of the strata.
#[derive(FromPyObject)]
pub struct Design<'py>(usize, Option<Vector<'py, u32>>, List<usize>);

impl Design<'_> {
    pub fn units(&self) -> PyResult<Units<'_>> {
        Ok(Units::new(self.0, optional(&self.1)?, memory::collect(self.2.0.iter().copied())?)?)
    }
}

/// A name, a block length, and values to draw from.
#[derive(FromPyObject)]
pub struct SchemeSpec<'py>(String, f64, Option<Vector<'py>>);

impl SchemeSpec<'_> {
    pub fn scheme(&self) -> PyResult<Scheme<'_>> {
        Ok(match (self.0.as_str(), optional(&self.2)?) {
            ("units", _) => Scheme::Units,
            ("stationary", _) => Scheme::Blocks(Kind::Stationary, self.1),
            ("circular", _) => Scheme::Blocks(Kind::Circular, self.1),
            ("moving", _) => Scheme::Blocks(Kind::Moving, self.1),
            ("dirichlet", _) => Scheme::Weights(Law::Dirichlet),
            ("mammen", _) => Scheme::Weights(Law::Mammen),
            ("normal", _) => Scheme::Weights(Law::Normal),
            ("one_of", Some(values)) => Scheme::Weights(Law::OneOf(values)),
            (name, _) => {
                return Err(PyValueError::new_err(format!("there is no scheme named {name:?}")));
            }
        })
    }
}

/// Fills `out` with the units of one resample after another, from `first` on.
#[pyfunction]
pub fn fill_units(
    py: Python,
    mut out: PyReadwriteArray1<u32>,
    design: Design,
    scheme: SchemeSpec,
    first: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<()> {
    let (out, units, scheme) = (out.as_slice_mut()?, design.units()?, scheme.scheme()?);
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
/// number of arrangements, if there are at most `resamples` and so they are listed.
#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn fill_labels(
    py: Python,
    mut out: PyReadwriteArray1<u32>,
    design: Design,
    labels: Vector<u32>,
    resamples: usize,
    first: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<Option<usize>> {
    let (out, units, labels) = (out.as_slice_mut()?, design.units()?, labels.as_slice()?);
    resources.run(py, |job| {
        let relabelling = Relabelling::new(&units, labels, resamples, Seed(seed))?;
        relabelling.write_labels(job, first, out).map(|()| relabelling.exact_count())
    })
}

/// Each unit's group for a jackknife that deletes groups, and the bounds of the groups' strata.
#[pyfunction]
pub fn deletion_groups<'py>(
    py: Python<'py>,
    design: Design,
    wanted: usize,
    seed: u64,
) -> PyResult<(NewVector<'py, u32>, Vec<usize>)> {
    let units = design.units()?;
    let (groups, bounds) =
        Resources::SERIAL.run(py, |_| folds::deletion_groups(&units, wanted, Seed(seed)))?;
    ensure_room_for(1, bounds.len())?;
    Ok((groups.into_pyarray(py), bounds))
}

/// A few resamples, each as its rows in order and the rows that it missed.
#[pyfunction]
pub fn bags<'py>(
    py: Python<'py>,
    design: Design,
    count: usize,
    seed: u64,
    resources: Resources,
) -> PyResult<Vec<(NewVector<'py, u32>, NewVector<'py, u32>)>> {
    let units = design.units()?;
    let bags = resources.run(py, |job| sides::bags(job, &units, count, Seed(seed)))?;
    ensure_room_for(2 * bags.len(), 0)?;
    Ok(bags
        .into_iter()
        .map(|[rows, missed]| (rows.into_pyarray(py), missed.into_pyarray(py)))
        .collect())
}

/// The pairs of units that a stratified jackknife replaces by each other, end to end.
#[pyfunction]
pub fn replacements<'py>(py: Python<'py>, design: Design) -> PyResult<NewVector<'py, u32>> {
    let pairs = crate::reduce::replacements::replacements(design.units()?.bounds())?;
    Ok(pairs.into_flattened().into_pyarray(py))
}

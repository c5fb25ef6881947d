//! Statistics of sums for data that come in pieces: the sums of one piece, their move to other
//! standardizations so that pieces can be added, and the statistic of the total.

use super::bootstrap::with_reducer;
use super::replicate::Reducer;
use super::statistics::{Primitive, Statistic, Statistics};
use super::sums::Summed;
use crate::draw::{Independent, Seed, Units};
use crate::matrix::{Panel, Standardization, power_of_two_above};
use crate::runtime::{Error, Job, Result, ensure_room, memory, require};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Mat, MatRef, Par};
use rand::RngExt;

fn summed<'a, 'b>(
    statistic: &'b mut Statistic<'a>,
    standardizations: Option<&[Standardization]>,
) -> Result<&'b mut Summed<'a>> {
    let Statistic::Sums(summed) = statistic else {
        return Err(Error::Invalid("this is not a statistic of sums".into()));
    };
    if let Some(standardizations) = standardizations {
        require!(
            standardizations.len() == summed.standardizations.len(),
            "every column needs a standardization"
        );
        summed.standardizations = standardizations.to_vec();
    }
    Ok(summed)
}

/// The standardizations that suit this piece.
pub fn standardizations(job: &Job, primitive: &Primitive) -> Result<Vec<Standardization>> {
    Ok(summed(&mut Statistic::new(job, primitive)?, None)?.standardizations.clone())
}

/// A row for each statistic's sums and for its count of rows: first of the data, and then of every
/// replicate. Also returns how many rows each statistic has.
pub fn sums(
    job: &Job,
    primitives: &[Primitive],
    standardizations: &[Vec<Standardization>],
    (units, ids): (&Units, Option<&[u64]>),
    resamples: usize,
    seed: Seed,
) -> Result<(Vec<f64>, Vec<usize>)> {
    let mut statistics = Statistics::new(job, primitives, units.rows())?;
    require!(standardizations.len() == primitives.len(), "every statistic needs standardizations");
    for ((statistic, _), standardizations) in statistics.all.iter_mut().zip(standardizations) {
        summed(statistic, Some(standardizations))?;
    }
    with_reducer(job, (&statistics, &[]), (units, true), |reducer| {
        let reducer = Reducer { stops_at_sums: true, ..*reducer };
        let len = resamples.saturating_add(1);
        let mut out = memory::zero_grid(reducer.outputs(), len)?;
        let mut replicates = Vec::new();
        for (row, observed) in out.chunks_mut(len).zip(reducer.estimate(job)?) {
            row[0] = observed;
            replicates.push(&mut row[1..]);
        }
        job.plan(resamples);
        reducer.replicate(job, &Independent::new(units, ids, seed)?, &mut replicates)?;
        Ok((out, reducer.features.parts.iter().map(|part| part.columns.len()).collect()))
    })
}

/// Divides each column by about its largest entry, and returns those divisors.
fn equilibrate(matrix: &mut Mat<f64>) -> Vec<f64> {
    let divide = |mut column: faer::ColMut<f64>| {
        let size = power_of_two_above(column.norm_max());
        column /= size;
        size
    };
    matrix.col_iter_mut().map(divide).collect()
}

/// A matrix that takes `source` to `target`, whatever the sizes and the rank of their columns.
fn linear_map(mut source: Mat<f64>, mut target: Mat<f64>) -> Mat<f64> {
    const ROUNDING: f64 = 2e-14;
    let source_sizes = equilibrate(&mut source);
    let target_sizes = equilibrate(&mut target);
    let qr = source.col_piv_qr();
    let upper = qr.thin_R();
    let is_clear = |&j: &usize| upper[(j, j)].abs() > ROUNDING * upper[(0, 0)].abs();
    let rank = (0..upper.ncols()).take_while(is_clear).count();
    let mut solution = qr.compute_thin_Q().get(.., ..rank).transpose() * target;
    solve_upper_triangular_in_place(upper.get(..rank, ..rank), solution.as_mut(), Par::Seq);
    let mut map = Mat::zeros(source_sizes.len(), target_sizes.len());
    for (&i, row) in qr.P().arrays().0.iter().zip(solution.row_iter()) {
        // A trace of a high power would swamp the rest for rows far beyond the points.
        for (j, entry) in row.iter().enumerate().filter(|(_, entry)| entry.abs() > ROUNDING) {
            map[(i, j)] = entry * target_sizes[j] / source_sizes[i];
        }
    }
    map
}

/// Rows of sums, each ending in its count, as they would have been in other standardizations.
///
/// Features are polynomials, so those in one standardization are a linear map of those in another. Evaluating
/// both at a few points finds the map, and no statistic has to spell it out.
pub fn restandardize(
    job: &Job,
    primitive: &Primitive,
    (from, to): (&[Standardization], &[Standardization]),
    sums: &[f64],
) -> Result<Vec<f64>> {
    let width = summed(&mut Statistic::new(job, primitive)?, Some(from))?.formula.features() + 1;
    require!(
        sums.len().is_multiple_of(width) && from.len() == to.len(),
        "the sums do not fit the statistic"
    );
    let (count, mut scalar) = (3 * width + 8, Seed(0).scalar());
    ensure_room(width, 8 * count + sums.len() / width)?;
    let points = from.iter().zip(to).map(|(from, to)| {
        // The sums may hold rows from anywhere in either standardization, and a fit extrapolates badly.
        let extent = from.reach().max(to.reach()).max((from.centre - to.centre).abs());
        // Wide enough for the points to stay distinct when they are rounded.
        let spread = if extent > 0.0 { extent } else { to.scale }.max(1e-13 * from.centre.abs());
        (0..count)
            .map(|_| from.centre + spread * (2.0 * scalar.random::<f64>() - 1.0))
            .collect::<Vec<f64>>()
    });
    let points: Vec<_> = points.collect();
    let mut statistic = Statistic::new(
        job,
        &Primitive {
            columns: points.iter().map(Vec::as_slice).collect(),
            mask: None,
            ..*primitive
        },
    )?;
    let mut features = |standardizations| {
        let mut panel = Panel::new(count, width)?;
        summed(&mut statistic, None)?.fill(0..count, standardizations, true, (&mut panel, 0));
        Ok(Mat::from_fn(count, width, |i, j| panel.column(j)[i]))
    };
    let (source, target) = (features(from)?, features(to)?);
    let mut map = linear_map(source, target);
    map.col_mut(width - 1).fill(0.0);
    map[(width - 1, width - 1)] = 1.0;
    let moved = map.transpose() * MatRef::from_column_major_slice(sums, width, sums.len() / width);
    memory::collect(moved.col_iter().flat_map(|column| column.iter().copied()))
}

/// The statistic's first value for every row of sums, then its second, and so on.
pub fn finish(
    job: &Job,
    primitive: &Primitive,
    standardizations: &[Standardization],
    sums: &[f64],
) -> Result<Vec<f64>> {
    let mut statistic = Statistic::new(job, primitive)?;
    let formula = &summed(&mut statistic, Some(standardizations))?.formula;
    let width = formula.features() + 1;
    require!(sums.len().is_multiple_of(width), "the sums do not fit the statistic");
    let rows = sums.len() / width;
    let (mut by_feature, mut values) =
        (Panel::new(rows, width)?, Panel::new(rows, formula.outputs())?);
    for (feature, column) in by_feature.columns_mut(0).enumerate() {
        column.iter_mut().zip(sums.chunks(width)).for_each(|(slot, row)| *slot = row[feature]);
    }
    formula.finish(None, (&by_feature, 0..width), standardizations, (&mut values, 0));
    let mut out = memory::zero_grid(formula.outputs(), rows)?;
    values.copy_to(&mut Vec::from_iter(out.chunks_mut(rows.max(1))), 0);
    Ok(out)
}

//! Least squares and ridge regression from a [`Factor`].
//!
//! Every solution has one form: a matrix `W` that whitens the terms, the whitened response `u`, and
//! a shrinkage `f` for each direction. The slopes are `W (f ∘ u)`, and a row's leverage comes from
//! `Σ f (Wᵀx)²`. Many ridge values share one `W`.

use super::factor::{Factor, Kind, invert_upper};
use super::terms::Expansion;
use crate::matrix::dot;
use crate::runtime::{Job, Result, ensure_room, require};
use faer::{Col, ColRef, Mat, MatRef};

/// Ridge values share a decomposition only within this ratio; its root magnifies rounding errors.
const WIDEST_FAMILY: f64 = 1e10;

/// Fits that differ only in their shrinkage.
pub struct Family {
    /// From the ones and the terms to the whitened directions; the first is the intercept's.
    pub whitening: Mat<f64>,
    pub response: Col<f64>,
    /// One column for each member.
    pub shrinkage: Mat<f64>,
    /// The first member's penalty is the squared length of this times the whitened slopes.
    pub penalty: Mat<f64>,
    /// Each member's position among the ridge values.
    pub members: Vec<usize>,
}

impl Family {
    /// The members' fits in whitened directions.
    pub fn shrunk_response(&self) -> Mat<f64> {
        Mat::from_fn(self.response.nrows(), self.members.len(), |i, j| {
            self.response[i] * self.shrinkage[(i, j)]
        })
    }

    /// The members' coefficients, the constant first, for the scaled response.
    pub fn coefficients(&self) -> Mat<f64> {
        &self.whitening * self.shrunk_response()
    }

    pub fn rank(&self) -> usize {
        self.response.nrows() - 1
    }
}

/// `A = Q R` with `Q` orthonormal, for rows of very different sizes: sorting them and pivoting
/// keeps each row's digits (Cox and Higham, 1998). Returns `Q` and the inverse of `R`.
fn graded_qr(matrix: MatRef<f64>) -> (Mat<f64>, Mat<f64>) {
    let sizes: Vec<f64> = matrix.row_iter().map(|row| row.norm_max()).collect();
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let qr = Mat::from_fn(order.len(), matrix.ncols(), |i, j| matrix[(order[i], j)]).col_piv_qr();
    (
        scatter_rows(qr.compute_thin_Q().as_ref(), &order, order.len()),
        qr.P().inverse() * invert_upper(qr.thin_R()),
    )
}

/// A matrix of `height` rows, zero but for `rows`.
fn scatter_rows(matrix: MatRef<f64>, rows: &[usize], height: usize) -> Mat<f64> {
    let mut out = Mat::zeros(height, matrix.ncols());
    rows.iter()
        .zip(matrix.row_iter())
        .for_each(|(&row, values)| out.row_mut(row).copy_from(values));
    out
}

/// The sparse matrix whose columns are the `expansions` without their constants, or its transpose,
/// times `dense`.
fn expand(expansions: &[Expansion], transposed: bool, dense: MatRef<f64>) -> Mat<f64> {
    let mut out = Mat::zeros(dense.nrows(), dense.ncols());
    for (term, expansion) in expansions.iter().enumerate() {
        for &(position, factor) in expansion.iter().filter(|(position, _)| *position > 0) {
            let (to, from) = if transposed { (term, position - 1) } else { (position - 1, term) };
            for j in (0..dense.ncols()).filter(|&j| dense[(from, j)] != 0.0) {
                out[(to, j)] += factor * dense[(from, j)];
            }
        }
    }
    out
}

/// The problem in as many unknowns `c` as it has rank: minimise `|upper·c - response|²`, and the
/// slopes are `slopes·c`.
struct Reduced {
    upper: Mat<f64>,
    inverse: Mat<f64>,
    response: Col<f64>,
    slopes: Slopes,
}

enum Slopes {
    /// `c` holds the slopes of these terms.
    Of(Vec<usize>),
    /// Of all the slopes that fit alike, `map·c` are those whose raw values, `raw·c`, are least.
    Shortest { map: Mat<f64>, raw: Mat<f64> },
}

impl Factor {
    /// Splits `columns` into a largest independent set, in pivot order, and its `Q` and `R`.
    pub(super) fn independent(&self, columns: &[usize]) -> (Vec<usize>, Mat<f64>, Mat<f64>) {
        let noise = |term| self.noise(term);
        let mut kept: Vec<usize> =
            columns.iter().copied().filter(|&j| self.root.col(j).norm_l2() > noise(j)).collect();
        while !kept.is_empty() {
            let qr = Mat::from_fn(self.root.nrows(), kept.len(), |i, j| {
                self.root[(i, kept[j])] / noise(kept[j])
            })
            .col_piv_qr();
            let upper = qr.thin_R();
            kept = qr.P().arrays().0.iter().map(|&j| kept[j]).collect();
            let rank = (0..upper.nrows()).take_while(|&j| upper[(j, j)].abs() > 1.0).count();
            if rank == kept.len() {
                let upper = Mat::from_fn(rank, rank, |i, j| upper[(i, j)] * noise(kept[j]));
                return (kept, qr.compute_thin_Q(), upper);
            }
            // Pivots follow estimated norms, so an independent column may come after a dependent one.
            let is_independent =
                |j: usize| j < rank || j > rank && upper.col(j).get(rank..).norm_l2() > 1.0;
            kept = (0..kept.len()).filter(|&j| is_independent(j)).map(|j| kept[j]).collect();
        }
        (kept, Mat::zeros(self.root.nrows(), 0), Mat::zeros(0, 0))
    }

    pub(super) fn noise(&self, term: usize) -> f64 {
        match &self.kind {
            Kind::Triangular { .. } => f64::EPSILON * self.root.col(term).norm_l2(),
            Kind::General { noise } => noise[term],
        }
    }

    fn reduce(&self, columns: &[usize]) -> Result<Reduced> {
        let (count, terms) = (columns.len(), self.root.ncols());
        if let Kind::Triangular { inverse } = &self.kind
            && columns.iter().copied().eq(0..count)
        {
            return Ok(Reduced {
                upper: self.root.get(..count, ..count).to_owned(),
                inverse: inverse.get(..count, ..count).to_owned(),
                response: ColRef::from_slice(&self.target[..count]).to_owned(),
                slopes: Slopes::Of(columns.to_vec()),
            });
        }
        let (kept, q, upper) = self.independent(columns);
        let (inverse, response) =
            (invert_upper(upper.as_ref()), q.transpose() * ColRef::from_slice(&self.target));
        if kept.len() == count || kept.is_empty() {
            return Ok(Reduced { upper, inverse, response, slopes: Slopes::Of(kept) });
        }

        // Each dependent column as a mix of the kept ones. A trace of a column on a far smaller
        // scale would pass for a cheap way to fit, so traces are cleared.
        let dependent: Vec<usize> =
            columns.iter().copied().filter(|term| !kept.contains(term)).collect();
        let mut mix = &inverse
            * (q.transpose()
                * Mat::from_fn(q.nrows(), dependent.len(), |i, j| self.root[(i, dependent[j])]));
        for (i, sensitivity) in inverse.row_iter().map(|row| row.norm_l2()).enumerate() {
            for (j, &term) in dependent.iter().enumerate() {
                if mix[(i, j)].abs() * upper.col(i).norm_l2()
                    <= self.noise(term) * (sensitivity * upper.col(i).norm_l2()).min(100.0)
                {
                    mix[(i, j)] = 0.0;
                }
            }
        }
        let selection = scatter_rows(Mat::identity(kept.len(), kept.len()).as_ref(), &kept, terms);
        let seen = &selection + scatter_rows(mix.transpose(), &dependent, terms);
        // The data see `c = seenᵀ·slopes`; the pseudo-inverse finds the least raw slopes that give it.
        let of_raw = self.basis.of_raw()?;
        let of_every_term = expand(&of_raw, true, seen.as_ref());
        let (q, inverse_r) = graded_qr(
            Mat::from_fn(count, kept.len(), |i, j| of_every_term[(columns[i], j)]).as_ref(),
        );
        let raw = scatter_rows((q * inverse_r.transpose()).as_ref(), columns, terms);
        let shortest = expand(&of_raw, false, raw.as_ref());
        let borrowed =
            Mat::from_fn(dependent.len(), kept.len(), |i, j| shortest[(dependent[i], j)]);
        let map = selection + scatter_rows(borrowed.as_ref(), &dependent, terms)
            - scatter_rows((mix * &borrowed).as_ref(), &kept, terms);
        Ok(Reduced { upper, inverse, response, slopes: Slopes::Shortest { map, raw } })
    }

    /// Fits `columns` of the terms with each of the `ridges`.
    pub fn solve(&self, job: &Job, columns: &[usize], ridges: &[f64]) -> Result<Vec<Family>> {
        ensure_room(12 * self.root.nrows(), self.root.ncols())?;
        let (columns, ridges) = (columns.to_vec(), ridges.to_vec());
        job.abandonable(self.nanoseconds(), self, move |factor| factor.families(&columns, &ridges))?
    }

    /// A rough guess at the time of a factorisation.
    pub(super) fn nanoseconds(&self) -> usize {
        self.root.nrows().pow(2) * self.root.ncols()
    }

    fn families(&self, columns: &[usize], ridges: &[f64]) -> Result<Vec<Family>> {
        let reduced = self.reduce(columns)?;
        let mut order: Vec<usize> = (0..ridges.len()).collect();
        order.sort_by(|&a, &b| ridges[a].total_cmp(&ridges[b]));
        let (mut families, mut rest) = (Vec::new(), &order[..]);
        while let Some(&first) = rest.first() {
            let size = rest
                .partition_point(|&index| ridges[index] <= WIDEST_FAMILY * ridges[first])
                .max(1);
            match self.family(&reduced, &rest[..size], ridges)? {
                Some(family) => families.push(family),
                None => {
                    for member in rest[..size].chunks(1) {
                        families.extend(self.family(&reduced, member, ridges)?);
                    }
                }
            }
            rest = &rest[size..];
        }
        Ok(families)
    }

    /// `None` if the members cannot share a decomposition: the SVD need not converge where many
    /// singular values are equal, as those of balanced dummies are. One member needs no SVD.
    fn family(
        &self,
        reduced: &Reduced,
        members: &[usize],
        ridges: &[f64],
    ) -> Result<Option<Family>> {
        let (rank, terms, least) =
            (reduced.response.nrows(), self.root.ncols(), ridges[members[0]]);
        let mut shrinkage = Mat::ones(rank + 1, members.len());
        if least == 0.0 || rank == 0 {
            let (whitening, response) =
                self.with_intercept(reduced, reduced.inverse.as_ref(), reduced.response.as_ref())?;
            return Ok(Some(Family {
                whitening,
                response,
                shrinkage,
                penalty: Mat::zeros(0, rank),
                members: members.to_vec(),
            }));
        }
        // Ridge regression is least squares with the penalty as further rows.
        let penalty = match &reduced.slopes {
            Slopes::Of(kept) => {
                let slopes = scatter_rows(Mat::identity(rank, rank).as_ref(), kept, terms);
                expand(&self.basis.to_raw()?, false, slopes.as_ref())
            }
            Slopes::Shortest { raw, .. } => raw.clone(),
        };
        let stacked = |i: usize, j| {
            if i < rank { reduced.upper[(i, j)] } else { least.sqrt() * penalty[(i - rank, j)] }
        };
        let (q, mut whitening) = graded_qr(Mat::from_fn(rank + terms, rank, stacked).as_ref());
        let mut response = q.get(..rank, ..).transpose() * &reduced.response;
        let mut penalty = q.get(rank.., ..).to_owned();
        if members.len() > 1 {
            // Rotated so that the penalty is diagonal too, a larger ridge only rescales directions.
            let Some(svd) = penalty.thin_svd().ok().filter(|svd| svd.V().is_all_finite()) else {
                return Ok(None);
            };
            (whitening, response) = (whitening * svd.V(), svd.V().transpose() * response);
            penalty = svd.S() * Mat::<f64>::identity(rank, rank);
            for (j, &member) in members.iter().enumerate() {
                for i in 0..rank {
                    shrinkage[(i + 1, j)] =
                        1.0 / (1.0 + (ridges[member] / least - 1.0) * svd.S()[i].powi(2));
                }
            }
        }
        let (whitening, response) =
            self.with_intercept(reduced, whitening.as_ref(), response.as_ref())?;
        Ok(Some(Family { whitening, response, shrinkage, penalty, members: members.to_vec() }))
    }

    fn with_intercept(
        &self,
        reduced: &Reduced,
        whitening: MatRef<f64>,
        response: ColRef<f64>,
    ) -> Result<(Mat<f64>, Col<f64>)> {
        let (terms, rank) = (self.root.ncols(), response.nrows());
        let slopes = match &reduced.slopes {
            Slopes::Of(kept) => scatter_rows(whitening, kept, terms),
            Slopes::Shortest { map, .. } => map * whitening,
        };
        require!(
            slopes.is_all_finite() && response.is_all_finite(),
            "the powers of the raw columns are beyond the range of float64; rescale X"
        );
        let whitening = Mat::from_fn(terms + 1, rank + 1, |i, j| match (i, j) {
            (0, 0) if self.basis.intercept => 1.0 / self.weight.sqrt(),
            (_, 0) => 0.0,
            (0, _) => -dot(&self.means[..terms], slopes.col_as_slice(j - 1)),
            _ => slopes[(i - 1, j - 1)],
        });
        let response = Col::from_fn(rank + 1, |i| {
            if i == 0 { self.means[terms] * self.weight.sqrt() } else { response[i - 1] }
        });
        Ok((whitening, response))
    }
}

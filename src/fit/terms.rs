//! The terms of a polynomial in several columns, interactions included.

use crate::runtime::{Result, memory, require, reserve};
use std::collections::BTreeMap;
use std::sync::Arc;

pub const MAX_TERMS: usize = 5000;

/// A polynomial as `(position, coefficient)`. Position 0 is the constant, and `t + 1` is term `t`.
pub type Expansion = Vec<(usize, f64)>;

/// The columns, then their products by rising degree, so a lower degree is a prefix.
#[derive(Clone)]
pub struct Terms {
    columns: usize,
    /// Each product is an earlier term times a column.
    products: Arc<Vec<(usize, usize)>>,
}

impl Terms {
    pub fn count(columns: usize, degree: usize) -> usize {
        let with_constant = (1..=degree.min(MAX_TERMS + 1))
            .fold(1.0, |count, k| count * (columns + k) as f64 / k as f64);
        (with_constant - 1.0).round() as usize
    }

    pub fn new(columns: usize, degree: usize) -> Result<Self> {
        let count = Self::count(columns, degree);
        require!(
            degree <= 1 || count <= MAX_TERMS,
            "degree={degree} on {columns} columns has more than the {MAX_TERMS} terms allowed"
        );
        // For the standardizations, means and expansions that a fit keeps of each term.
        reserve::hold(count.saturating_mul(256))?;
        let mut terms = Self { columns, products: Arc::default() };
        let mut parent = 0;
        while terms.len() < count {
            let last = terms.factors(parent).next().unwrap_or(0);
            Arc::make_mut(&mut terms.products)
                .extend((last..columns).map(|column| (parent, column)));
            parent += 1;
        }
        Ok(terms)
    }

    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.columns + self.products.len()
    }

    pub fn products(&self) -> &[(usize, usize)] {
        &self.products
    }

    /// The columns whose product is this term, from last to first.
    pub fn factors(&self, term: usize) -> impl Iterator<Item = usize> {
        let product =
            move |term: usize| term.checked_sub(self.columns).map(|index| self.products[index]);
        std::iter::successors(Some(term), move |&term| product(term).map(|(parent, _)| parent))
            .map(move |term| product(term).map_or(term, |(_, column)| column))
    }

    /// Every term of `offset + slope × column`, written in the terms of the columns themselves.
    pub fn substitute(&self, line: impl Fn(usize) -> (f64, f64)) -> Result<Vec<Expansion>> {
        let mut expansions: Vec<Expansion> = memory::with_capacity(self.len())?;
        expansions.extend(
            (0..self.columns).map(|column| vec![(0, line(column).0), (column + 1, line(column).1)]),
        );
        if self.products.is_empty() {
            return Ok(expansions);
        }
        let factors_at = |position: usize| -> Vec<usize> {
            position.checked_sub(1).map_or_else(Vec::new, |term| self.factors(term).collect())
        };
        let positions: BTreeMap<_, _> =
            (0..=self.len()).map(|position| (factors_at(position), position)).collect();
        for &(parent, column) in self.products() {
            let (offset, slope) = line(column);
            let mut product = BTreeMap::new();
            for &(position, coefficient) in &expansions[parent] {
                let mut factors = factors_at(position);
                factors.insert(factors.partition_point(|&other| other > column), column);
                *product.entry(position).or_default() += coefficient * offset;
                *product.entry(positions[&factors]).or_default() += coefficient * slope;
            }
            expansions.push(product.into_iter().collect());
        }
        Ok(expansions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_come_in_scikit_learns_order() {
        let terms = Terms::new(2, 3).unwrap();
        let factors: Vec<Vec<usize>> =
            (2..terms.len()).map(|term| terms.factors(term).collect()).collect();
        let expected: [&[usize]; 7] =
            [&[0, 0], &[1, 0], &[1, 1], &[0, 0, 0], &[1, 0, 0], &[1, 1, 0], &[1, 1, 1]];
        assert_eq!(factors, expected);
    }

    #[test]
    fn substitution_is_the_binomial_theorem() {
        let cube = &Terms::new(1, 3).unwrap().substitute(|_| (2.0, 3.0)).unwrap()[2];
        assert_eq!(cube, &[(0, 8.0), (1, 36.0), (2, 54.0), (3, 27.0)]);
    }
}

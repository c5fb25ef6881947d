//! Rates of one class against the rest, averaged over the classes that the options list.
//!
//! As in scikit-learn, a class that neither occurs nor is predicted has no say, and a rate with
//! nothing in its denominator counts as 0.

use super::built_in::{BuiltIn, UNIT};
use super::predictions::{F1, FALSE_NEGATIVE_RATE, FALSE_POSITIVE_RATE, PRECISION, RECALL, Ratio};
use super::{Primitive, Statistic};
use crate::matrix::{Panel, Standardization};
use crate::reduce::sums::{Formula, Summed, Unmasked};
use crate::runtime::simd::vectorized;
use crate::runtime::{Job, Result, memory, require};
use std::array::from_fn;
use std::borrow::Cow;
use std::ops::Range;

macro_rules! average {
    ($name:literal, $ratio:expr, $weighting:ident) => {
        BuiltIn {
            range: UNIT,
            ..BuiltIn::summed($name, |job, primitive| {
                Average::bind(job, primitive, $ratio, Weighting::$weighting)
            })
        }
    };
}

pub const BUILT_INS: &[BuiltIn] = &[
    average!("precision_macro", PRECISION, Equal),
    average!("precision_weighted", PRECISION, BySupport),
    average!("recall_macro", RECALL, Equal),
    average!("recall_weighted", RECALL, BySupport),
    average!("f1_macro", F1, Equal),
    average!("f1_weighted", F1, BySupport),
    average!("false_negative_rate_macro", FALSE_NEGATIVE_RATE, Equal),
    average!("false_negative_rate_weighted", FALSE_NEGATIVE_RATE, BySupport),
    average!("false_positive_rate_macro", FALSE_POSITIVE_RATE, Equal),
    average!("false_positive_rate_weighted", FALSE_POSITIVE_RATE, BySupport),
];

#[derive(Clone, Copy, PartialEq)]
enum Weighting {
    Equal,
    /// By the number of rows that truly have the class.
    BySupport,
}

/// Its features are each class's true positives, false positives and false negatives.
struct Average {
    classes: Vec<f64>,
    ratio: Ratio,
    weighting: Weighting,
}

impl Average {
    fn bind<'a>(
        job: &Job,
        primitive: &Primitive<'a>,
        ratio: Ratio,
        weighting: Weighting,
    ) -> Result<Statistic<'a>> {
        require!(primitive.columns.len() == 2, "{} takes 2 columns", primitive.name);
        require!(!primitive.options.is_empty(), "{} needs a class", primitive.name);
        let classes = memory::collect(primitive.options.iter().copied())?;
        Summed::bind(job, Box::new(Self { classes, ratio, weighting }), primitive)
    }

    /// One class's rate and its weight in the average.
    #[inline(always)]
    fn of_class(&self, n: f64, [hits, false_alarms, misses]: [f64; 3]) -> (f64, f64) {
        let support = hits + misses;
        let cells = [hits, false_alarms, misses, n - support - false_alarms];
        let total =
            |[a, b, c, d]: [f64; 4]| a * cells[0] + b * cells[1] + c * cells[2] + d * cells[3];
        let denominator = total(self.ratio.denominator);
        let rate = if denominator > 0.0 { total(self.ratio.numerator) / denominator } else { 0.0 };
        let presence = f64::from(support + false_alarms > 0.0);
        (rate.min(1.0), if self.weighting == Weighting::Equal { presence } else { support })
    }
}

impl Formula for Average {
    fn features(&self) -> usize {
        3 * self.classes.len()
    }

    fn outputs(&self) -> usize {
        1
    }

    fn is_centred(&self) -> bool {
        false
    }

    fn standardization(&self, _: &Job, _: usize, _: Unmasked) -> Result<Standardization> {
        Ok(Standardization::RAW)
    }

    fn fill(
        &self,
        columns: &[Cow<[f64]>],
        rows: Range<usize>,
        _: &[Standardization],
        (panel, first): (&mut Panel, usize),
    ) {
        let len = rows.len();
        let mut features = panel.columns_mut(first);
        vectorized!(for &class in &self.classes {
            let truth = &columns[0][rows.start..][..len];
            let prediction = &columns[1][rows.start..][..len];
            let [hits, false_alarms, misses] =
                from_fn(|_| &mut features.next().expect("a column per feature")[..len]);
            for row in 0..len {
                let is_true = f64::from(truth[row] == class);
                let is_predicted = f64::from(prediction[row] == class);
                let hit = is_true * is_predicted;
                hits[row] = hit;
                false_alarms[row] = is_predicted - hit;
                misses[row] = is_true - hit;
            }
        });
    }

    fn finish(
        &self,
        n: Option<f64>,
        (sums, columns): (&Panel, Range<usize>),
        _: &[Standardization],
        (out, first): (&mut Panel, usize),
    ) {
        vectorized!(for start in (0..sums.rows()).step_by(8) {
            let eight = |column: usize| -> [f64; 8] {
                *sums.whole(column)[start..].first_chunk().expect("panels are padded")
            };
            let counts = n.map_or(eight(columns.end - 1), |n| [n; 8]);
            let mut totals = [0.0; 8];
            let mut weights = [0.0; 8];
            for column in columns.clone().step_by(3).take(self.classes.len()) {
                let cells = [eight(column), eight(column + 1), eight(column + 2)];
                for lane in 0..8 {
                    let cells = [cells[0][lane], cells[1][lane], cells[2][lane]];
                    let (rate, weight) = self.of_class(counts[lane], cells);
                    totals[lane] += rate * weight;
                    weights[lane] += weight;
                }
            }
            for (lane, slot) in out.whole_mut(first)[start..][..8].iter_mut().enumerate() {
                *slot = totals[lane] / weights[lane];
            }
        });
    }
}

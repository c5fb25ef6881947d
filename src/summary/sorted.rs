//! The sorted data of each small cell, for intervals from order statistics.

use crate::reduce::Order;
use crate::reduce::inputs::Inputs;
use crate::reduce::plan::{Plan, share_out};
use crate::reduce::request::Request;
use crate::runtime::{Job, Result, memory};

/// For each output in turn, its groups.
pub struct Sorted {
    /// Each cell's values, ascending, or none if it has too many.
    pub values: Vec<f64>,
    pub bounds: Vec<usize>,
    /// The number of rows that each cell uses.
    pub counts: Vec<usize>,
}

impl Sorted {
    /// Of the request's first column, in the cells that have at `most` so many rows.
    pub fn of(job: &Job, request: &Request, plan: &Plan, most: usize) -> Result<Self> {
        let inputs = Inputs::new(std::slice::from_ref(request), plan.partition.n_rows)?;
        let outputs = request.primitive_count();
        let is_filtered = !request.filter.conditions.is_empty() || request.filter.skipped.is_some();
        let rows_of = |position: usize| plan.partition.rows_of(plan.groups[position]);

        // For each group, its count, and the values of one output after another.
        let mut groups = memory::collect(plan.groups.iter().map(|_| (0, Vec::new())))?;
        let nanoseconds = |position| outputs * (500 + 15 * rows_of(position).len().min(most));
        share_out(job, &mut groups, nanoseconds, |position, (count, values)| {
            *count = rows_of(position).len();
            if *count > most && !is_filtered {
                return Ok(());
            }
            let gathered = inputs.gather(job, rows_of(position), None)?;
            let primitives = gathered.primitives()?;
            if let Some(mask) = primitives[0].mask {
                *count = mask.iter().filter(|&&is_used| is_used != 0).count();
            }
            if *count <= most {
                let used = memory::collect(primitives[0].rows())?;
                let orders = job.map(nanoseconds(position), primitives.iter(), |primitive| {
                    Order::of(job, primitive.columns[0], used.iter().copied())
                })?;
                *values = memory::with_capacity(outputs * *count)?;
                orders.iter().for_each(|order| values.extend(&order.values));
            }
            Ok(())
        })?;

        let cells = outputs.saturating_mul(groups.len());
        let mut sorted = Self {
            values: memory::with_capacity(groups.iter().map(|(_, values)| values.len()).sum())?,
            bounds: memory::with_capacity(cells + 1)?,
            counts: memory::with_capacity(cells)?,
        };
        sorted.bounds.push(0);
        for output in 0..outputs {
            for (count, values) in &groups {
                let len = values.len() / outputs;
                sorted.values.extend(&values[output * len..][..len]);
                sorted.bounds.push(sorted.values.len());
                sorted.counts.push(*count);
            }
        }
        Ok(sorted)
    }
}

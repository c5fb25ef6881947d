//! A whole compiled bootstrap: the estimate, the replicates and the jackknife.

use super::features::Features;
use super::replicate::Reducer;
use super::statistics::{Spec, Statistics};
use crate::draw::{Counts, Seed, Units};
use crate::runtime::{Job, Result, memory};

pub struct Problem<'a> {
    pub specs: Vec<Spec<'a>>,
    pub units: Units<'a>,
    pub seed: Seed,
    pub resamples: usize,
    pub jackknife: bool,
}

/// Rows of values, each as long as `estimate`.
pub struct Outcome {
    pub estimate: Vec<f64>,
    pub replicates: Vec<f64>,
    pub jackknife: Vec<f64>,
}

impl Problem<'_> {
    pub fn run(&self, job: &Job) -> Result<Outcome> {
        let statistics = Statistics::new(job, &self.specs, self.units.rows())?;
        let features = Features::new(job, &statistics, &self.units, false)?;
        let reducer = Reducer { statistics: &statistics, features: &features, units: &self.units };
        let mut estimate = memory::zeros(reducer.outputs())?;
        let ones = memory::collect((0..self.units.rows()).map(|_| 1u8))?;
        for (statistic, outputs) in &statistics.all {
            statistic.evaluate(job, &ones, &mut estimate[outputs.clone()])?;
        }
        if estimate.iter().any(|value| value.is_nan()) {
            return Ok(Outcome { estimate, replicates: Vec::new(), jackknife: Vec::new() });
        }
        let mut replicates = memory::zero_grid(self.resamples, reducer.outputs())?;
        job.plan(self.resamples);
        reducer.replicate(job, &Counts::new(&self.units, self.seed)?, &mut replicates)?;
        let jackknife = if self.jackknife { reducer.jackknife(job)? } else { Vec::new() };
        Ok(Outcome { estimate, replicates, jackknife })
    }
}

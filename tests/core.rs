//! Properties of the core on generated input, against naive versions.

use bootfold::draw::{Counts, Draw, Seed, Units, folds};
use bootfold::fit::linear::{Candidate, Subset, held_out};
use bootfold::fit::neighbours::Neighbours;
use bootfold::fit::{Dataset, Splits, loo};
use bootfold::matrix::{Matrix, Panel};
use bootfold::reduce::Primitive;
use bootfold::reduce::bootstrap::{Deletions, Problem, Scheme};
use bootfold::runtime::Job;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn bounds_of(sizes: &[usize]) -> Vec<usize> {
    (0..=sizes.len()).map(|end| sizes[..end].iter().sum()).collect()
}

fn counts_of(units: &Units, seed: u64) -> Vec<Vec<u8>> {
    let draw = Counts::new(units, Seed(seed)).unwrap();
    let mut panel = Panel::new(units.count() + 64, draw.block()).unwrap();
    draw.draw_all(0..draw.block(), &mut panel);
    (0..draw.block()).map(|column| panel.whole(column)[..units.count()].to_vec()).collect()
}

fn naive(name: &str, mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let (n, mean) = (values.len(), |own: &[f64]| own.iter().sum::<f64>() / own.len() as f64);
    let centre = mean(&values);
    match name {
        "mean" => centre,
        "var" => {
            values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (n as f64 - 0.25)
        }
        _ => mean(&values[n / 4..n - n / 4]),
    }
}

fn is_close(a: f64, b: f64, scale: f64) -> bool {
    (a - b).abs() <= 1e-9 * (scale + b.abs())
}

proptest! {
    // PROPTEST_CASES makes a run longer.
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_stratum_keeps_its_size(sizes in vec(prop_oneof![2..9usize, 2..200usize, 16_000..17_000usize], 1..5), seed: u64) {
        let units = Units::new(sizes.iter().sum(), None, bounds_of(&sizes)).unwrap();
        for counts in counts_of(&units, seed) {
            for stratum in units.strata() {
                let total: usize = counts[stratum.clone()].iter().map(|&count| usize::from(count)).sum();
                prop_assert_eq!(total, stratum.len());
            }
        }
    }

    #[test]
    fn replicates_and_deletions_are_the_statistic_of_their_rows(
        values in vec(-50..50i32, 8..120),
        name in prop::sample::select(vec!["mean", "var", "trimmed_mean"]),
        (power, shift) in (-300..300i32, prop_oneof![Just(0.0), Just(1024.0)]),
        cluster_size in 1..3usize,
        is_stratified: bool,
        seed: u64,
    ) {
        let (rows, scale) = (values.len(), 2f64.powi(power));
        let values: Vec<f64> = values.iter().map(|&value| (f64::from(value) + shift) * scale).collect();
        let clusters: Vec<u32> = (0..rows).map(|row| (row / cluster_size) as u32).collect();
        let count = rows.div_ceil(cluster_size);
        let bounds = if is_stratified { vec![0, count / 2, count] } else { vec![0, count] };
        let units = Units::new(rows, (cluster_size > 1).then_some(&clusters[..]), bounds).unwrap();
        let counts = counts_of(&units, seed);
        let primitives = vec![Primitive { name, columns: vec![&values], mask: None, options: &[0.25] }];
        let problem = Problem {
            primitives,
            units,
            scheme: Scheme::Units,
            seed: Seed(seed),
            resamples: counts.len(),
            pairs: Vec::new(),
            jackknife: Deletions::EveryUnit,
        };
        let outcome = problem.run(&Job::unwatched(2)).unwrap();
        let unit = if name == "var" { scale * scale } else { scale };
        let with = |times: &dyn Fn(usize) -> usize| {
            naive(name, (0..rows).flat_map(|row| vec![values[row]; times(row / cluster_size)]).collect())
        };
        for (&ours, counts) in outcome.replicates.iter().zip(&counts) {
            prop_assert!(is_close(ours, with(&|own| counts[own].into()), unit));
        }
        for (deleted, &ours) in outcome.jackknife.unwrap().values.iter().enumerate() {
            prop_assert!(is_close(ours, with(&|own| usize::from(own != deleted)), unit));
        }
    }

    #[test]
    fn folds_are_even_overall_and_in_each_stratum(strata in vec(0..4u32, 10..900), count in 2..10usize, is_stratified: bool, seed: u64) {
        let design = (is_stratified.then_some(&strata[..]), None);
        let labels: Vec<u32> = folds::fold_labels(&Job::unwatched(1), Some(Seed(seed)), (strata.len(), count), design).unwrap();
        for wanted in [None, Some(0), Some(3)].into_iter().take(if is_stratified { 3 } else { 1 }) {
            let mut sizes = vec![0; count];
            for (&label, &stratum) in labels.iter().zip(&strata) {
                sizes[label as usize] += usize::from(wanted.is_none_or(|wanted| wanted == stratum));
            }
            prop_assert!(sizes.iter().max().unwrap() - sizes.iter().min().unwrap() <= 1);
        }
    }

    #[test]
    fn the_hat_matrix_gives_what_refitting_does(
        rows in vec(prop::array::uniform3(-9..9i32), 4..30),
        degree in 1..3usize,
        ridge in 0.01..9.0,
    ) {
        let (job, n) = (Job::unwatched(1), rows.len());
        let x: Vec<f64> = rows.iter().flat_map(|row| [row[0], row[1]].map(f64::from)).collect();
        let y: Vec<f64> = rows.iter().map(|row| f64::from(row[2])).collect();
        let dataset = Dataset::new(Matrix::new(&x, n, 2, true).unwrap(), &y, None).unwrap();
        let (candidates, tests) = ([Candidate { subset: Subset::Degree(degree), ridge }], Vec::from_iter(0..n as u32));
        let splits = Splits::new(n, (&tests, (0..=n).collect()), None).unwrap();
        let refits = held_out(&job, &dataset, &splits, &candidates).unwrap();
        for (row, residual) in loo::residuals(&job, &dataset, true, &candidates).unwrap().into_iter().enumerate() {
            prop_assert!(is_close(residual, y[row] - refits[row], 1000.0));
        }
    }

    #[test]
    fn the_tree_finds_the_neighbours_that_sorting_does(values in vec(-4..4i32, 60..1500), columns in 1..20usize, k in 1..3usize) {
        let n = values.len() / columns;
        let x: Vec<f64> = values[..n * columns].iter().map(|&value| f64::from(value)).collect();
        let y: Vec<f64> = (0..n).map(|row| row as f64).collect();
        let dataset = Dataset::new(Matrix::new(&x, n, columns, true).unwrap(), &y, None).unwrap();
        let means = Neighbours { dataset, classes: 0, ks: &[k] }.leave_one_out(&Job::unwatched(1)).unwrap();
        for row in (0..n).step_by(n / 20 + 1) {
            let mut others: Vec<usize> = (0..n).filter(|&other| other != row).collect();
            others.sort_by_key(|other| (0..columns).map(|j| (values[row * columns + j] - values[other * columns + j]).pow(2)).sum::<i32>());
            prop_assert_eq!(means[row], others[..k].iter().sum::<usize>() as f64 / k as f64);
        }
    }
}

/// Pinned, so that every CPU is known to draw alike. Change it only with the version.
#[test]
fn a_seed_draws_the_same_on_every_processor() {
    let digest = |values: &mut dyn Iterator<Item = u32>| {
        values.fold(0u32, |digest, value| digest.wrapping_mul(31).wrapping_add(value))
    };
    let units = Units::new(41_030, None, vec![0, 7, 30, 1030, 41_030]).unwrap();
    let counts = [units, Units::plain(80).unwrap()].map(|units| counts_of(&units, 1).concat());
    let labels = folds::fold_labels(&Job::unwatched(2), Some(Seed(1)), (100_000, 5), (None, None));
    let found = [
        digest(&mut counts.concat().into_iter().map(u32::from)),
        digest(&mut labels.unwrap().into_iter()),
    ];
    assert_eq!(found, [2061535654, 2403497580]);
}

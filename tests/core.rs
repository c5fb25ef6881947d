//! Properties of the core on generated input, against naive versions.

use bootfold::draw::partition::{Keys, Partition};
use bootfold::draw::weights::WeightDistribution;
use bootfold::draw::{Counts, Draw, Seed, Units, folds};
use bootfold::fit::linear::{Candidate, Subset, held_out};
use bootfold::fit::neighbours::Neighbours;
use bootfold::fit::{Dataset, Splits, loo};
use bootfold::matrix::{Matrix, Panel};
use bootfold::reduce::Primitive;
use bootfold::reduce::bootstrap::{Deletions, Problem, Scheme};
use bootfold::reduce::plan::Plan;
use bootfold::reduce::request::{Condition, Data, Filter, Request};
use bootfold::reduce::resample::{Resampled, Resampling};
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
    let (n, mean) = (values.len(), |part: &[f64]| part.iter().sum::<f64>() / part.len() as f64);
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

fn resample(
    requests: &[Request],
    partition: &Partition,
    scheme: Scheme,
    pairs: &[(usize, usize)],
) -> Resampled {
    let groups = Vec::from_iter(0..partition.group_count());
    let seeds = Vec::from_iter(groups.iter().map(|&group| group as u64));
    let plan = Plan {
        partition,
        groups: &groups,
        seeds: &seeds,
        resamples: 70,
        padding: None,
        is_shared: false,
    };
    let deletions = Deletions::EveryUnit;
    let resampling = Resampling { requests, plan, scheme, block_lengths: None, pairs, deletions };
    resampling.run(&Job::unwatched(2)).unwrap()
}

/// Asserts that `alone` is the row at this position of `together`.
#[track_caller]
fn assert_is_row(alone: &[f64], together: &[f64], row: usize) {
    for (&a, &b) in alone.iter().zip(&together[row * alone.len()..][..alone.len()]) {
        // Covariances are signed roots, which magnify rounding near zero.
        let is_same = is_close(a * a.abs(), b * b.abs(), 1000.0) || (a.is_nan() && b.is_nan());
        assert!(is_same, "row {row}: {a} alone, but {b} together");
    }
}

/// Asserts that the statistic and the pair at `row` are the first statistic and the pair of `alone`.
fn assert_is_as_alone(alone: &Resampled, together: &Resampled, row: usize) {
    let first_of_two = |values: &[f64]| values[..values.len() / 2].to_vec();
    let deleted = |found: &Resampled| found.jackknife.as_ref().unwrap().0.values.clone();
    assert_is_row(&first_of_two(&alone.statistics.observed), &together.statistics.observed, row);
    assert_is_row(
        &first_of_two(&alone.statistics.replicates),
        &together.statistics.replicates,
        row,
    );
    assert_is_row(&first_of_two(&deleted(alone)), &deleted(together), row);
    assert_is_row(&alone.covariances.replicates, &together.covariances.replicates, row);
}

fn scrambled(rows: u32, levels: u32, salt: u64) -> Vec<u32> {
    (0..rows).map(|row| (Seed(salt).child(row.into()).0 % u64::from(levels)) as u32).collect()
}

#[test]
fn many_filters_on_one_column_give_what_each_mask_gives() {
    let rows = 1500;
    let values =
        Vec::from_iter(scrambled(rows, 1000, 0).into_iter().map(|code| f64::from(code) / 100.0));
    let labels = scrambled(rows, 12, 1);
    let groups = scrambled(rows, 2, 2);
    let clusters = scrambled(rows, 120, 3);
    let strata = Vec::from_iter(clusters.iter().map(|cluster| cluster % 3));
    let skipped = Vec::from_iter(scrambled(rows, 9, 4).into_iter().map(|code| u8::from(code == 0)));
    let levels = Vec::from_iter(0..10);
    let requests = Vec::from_iter(levels.chunks(1).flat_map(|levels| {
        ["mean", "var"].map(|name| Request {
            name,
            data: Data::Columns(vec![&values]),
            options: &[1.0],
            filter: Filter {
                conditions: vec![Condition { labels: &labels, levels }],
                skipped: Some(&skipped),
            },
        })
    }));
    // Each mean is paired with its level's variance, and each variance with the next level's mean.
    let pairs = Vec::from_iter((0..requests.len()).map(|row| (row, (row + 1) % requests.len())));
    let plain = Keys::default();
    let designs = [
        plain,
        Keys { strata: Some(&clusters), ..plain },
        Keys { strata: Some(&strata), clusters: Some(&clusters), ..plain },
        Keys { groups: Some(&groups), ..plain },
    ];
    for keys in designs {
        let n_groups = 1 + usize::from(keys.groups.is_some());
        let partition = Partition::new(&Job::unwatched(1), rows as usize, keys, n_groups).unwrap();
        for scheme in [Scheme::Units, Scheme::Weights(WeightDistribution::Dirichlet)] {
            let together = resample(&requests, &partition, scheme, &pairs);
            for (row, partner) in [pairs[0], pairs[7], pairs[19]] {
                let two = [requests[row].clone(), requests[partner].clone()];
                assert_is_as_alone(&resample(&two, &partition, scheme, &[(0, 1)]), &together, row);
            }
        }
    }
}

#[test]
fn a_wide_matrix_gives_what_each_column_gives() {
    let (rows, columns) = (30, 250);
    let values = Vec::from_iter(scrambled(7500, 100, 0).into_iter().map(f64::from));
    let matrix = Matrix::new(&values, rows, columns, true).unwrap();
    let mean = |data| Request { name: "mean", data, options: &[], filter: Filter::default() };
    let single = mean(Data::Columns(vec![&values[..rows]]));
    let partition = Partition::new(&Job::unwatched(1), rows, Keys::default(), 1).unwrap();
    let requests = [mean(Data::Matrix(matrix)), single.clone()];
    let together = resample(&requests, &partition, Scheme::Units, &[(0, 1)]);
    for index in [0, 99, 100, 249] {
        let column = Vec::from_iter((0..rows).map(|row| matrix.get(row, index)));
        let two =
            [Request { data: Data::Columns(vec![&column]), ..single.clone() }, single.clone()];
        assert_is_as_alone(&resample(&two, &partition, Scheme::Units, &[(0, 1)]), &together, index);
    }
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
            primitives: &primitives,
            listed_rows: None,
            units: &units,
            scheme: Scheme::Units,
            seed: Seed(seed),
            pairs: &[],
            deletions: Deletions::EveryUnit,
            is_shared: false,
            is_partial: false,
        };
        let mut replicates = vec![0.0; counts.len()];
        let outcome = problem.run(&Job::unwatched(2), &mut [&mut replicates]).unwrap();
        let unit = if name == "var" { scale * scale } else { scale };
        let with = |times: &dyn Fn(usize) -> usize| {
            naive(name, (0..rows).flat_map(|row| vec![values[row]; times(row / cluster_size)]).collect())
        };
        for (&ours, counts) in replicates.iter().zip(&counts) {
            prop_assert!(is_close(ours, with(&|unit| counts[unit].into()), unit));
        }
        for (deleted, &ours) in outcome.jackknife.unwrap().values.iter().enumerate() {
            prop_assert!(is_close(ours, with(&|unit| usize::from(unit != deleted)), unit));
        }
    }

    #[test]
    fn a_partition_orders_units_as_sorting_does(rows in vec((0..4u32, 0..9u32, any::<bool>()), 0..60), is_clustered: bool) {
        let groups = Vec::from_iter(rows.iter().map(|row| row.0));
        let clusters = Vec::from_iter(rows.iter().map(|row| row.1));
        let strata = Vec::from_iter(rows.iter().map(|row| row.1 % 3));
        let skipped = Vec::from_iter(rows.iter().map(|row| u8::from(row.2)));
        let keys = Keys { skipped: Some(&skipped), groups: Some(&groups), strata: Some(&strata), clusters: is_clustered.then_some(&clusters) };
        let partition = Partition::new(&Job::unwatched(1), rows.len(), keys, 4).unwrap();
        for group in 0..4 {
            let mut members = Vec::from_iter((0..rows.len()).filter(|&row| groups[row] == group as u32 && skipped[row] == 0));
            let unit = |row: usize| (strata[row], if is_clustered { clusters[row] as usize } else { row });
            let mut units = Vec::from_iter(members.iter().map(|&row| unit(row)));
            units.sort_unstable();
            units.dedup();
            if is_clustered {
                let numbers = Vec::from_iter(members.iter().map(|&row| units.binary_search(&unit(row)).unwrap() as u32));
                prop_assert_eq!(partition.clusters_of(group).unwrap(), numbers);
            } else {
                members.sort_by_key(|&row| strata[row]);
            }
            prop_assert_eq!(Vec::from_iter(partition.rows_of(group).iter()), members);
            let sizes = Vec::from_iter(units.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len));
            let found = Vec::from_iter(partition.strata_of(group).map(|stratum| partition.stratum_size(stratum)));
            prop_assert_eq!(found, if sizes.is_empty() { vec![0] } else { sizes });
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

//! The core's entry points with arbitrary values, settings and rows. Errors are fine; panics are not.

#![no_main]

use bootfold::draw::blocks::Kind;
use bootfold::draw::partition::{Keys, Partition};
use bootfold::draw::weights::WeightDistribution;
use bootfold::draw::{Seed, Units, folds, sides};
use bootfold::fit::linear::{self, Candidate, Subset};
use bootfold::fit::neighbours::Neighbours;
use bootfold::fit::{Dataset, Splits, logistic, loo, screen};
use bootfold::labels;
use bootfold::matrix::Matrix;
use bootfold::reduce::bootstrap::{Deletions, Scheme};
use bootfold::reduce::plan::Plan;
use bootfold::reduce::request::{Condition, Data, Filter, Request};
use bootfold::reduce::resample::Resampling;
use bootfold::reduce::{Primitive, Segments, association, permutation};
use bootfold::runtime::{Job, Result};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

const NAMES: [&str; 14] = [
    "mean",
    "var",
    "kurtosis",
    "quantile",
    "trimmed_mean",
    "corr",
    "alpha",
    "r2",
    "f1",
    "auc",
    "average_precision",
    "spearman",
    "ols",
    "logistic",
];

#[derive(Debug, Arbitrary)]
struct Input {
    choices: [u8; 6],
    rows: Vec<([i8; 3], u8)>,
}

fn run(Input { choices, rows }: Input) -> Result<()> {
    let [entry, name, scheme, option, size, flags] = choices.map(usize::from);
    let (job, n, flag) = (&Job::unwatched(1), rows.len(), |bit: usize| flags >> bit & 1 == 1);
    let scale = [1.0, 1e-100, 1e100, 0.1][flags >> 6];
    let columns = if scheme >= 192 { 9 } else { 2 };
    let x: Vec<f64> = (0..columns)
        .flat_map(|j| {
            rows.iter()
                .map(move |row| f64::from(row.0[j % 2].rotate_left(j as u32 / 2) / 8) * scale)
        })
        .collect();
    let y: Vec<f64> = rows.iter().map(|row| f64::from(row.0[2] & 1)).collect();
    let codes: Vec<u32> = rows.iter().map(|row| u32::from(row.1)).collect();
    let mask: Vec<u8> = rows.iter().map(|row| row.1 & 3).collect();
    let weights: Vec<f64> = mask.iter().map(|&weight| f64::from(weight)).collect();

    let (name, options) = (name % NAMES.len(), [(option % 5) as f64 / 4.0]);
    let read = if name < 5 { vec![&x[..n]] } else { vec![&y[..], &x[..n]] };
    let thirds: Vec<u32> = codes.iter().map(|code| code % 3).collect();
    let levels = Vec::from_iter(0..if flag(5) { 10 } else { 1 });
    let request = |levels| Request {
        name: NAMES[name],
        data: Data::Columns(read.clone()),
        options: &options,
        filter: Filter {
            conditions: Vec::from_iter(flag(5).then_some(Condition { labels: &codes, levels })),
            skipped: flag(0).then_some(&mask),
        },
    };
    let requests = Vec::from_iter(levels.chunks(1).map(request));
    let keys = Keys {
        skipped: None,
        groups: flag(4).then_some(&thirds),
        strata: flag(2).then_some(&thirds),
        clusters: flag(1).then_some(&codes),
    };
    let groups = &[0, 1, 2][..if flag(4) { 3 } else { 1 }];
    let partition = Partition::new(job, n, keys, groups.len())?;
    let padding = vec![size % 4; partition.strata.len()];
    let plan = Plan {
        partition: &partition,
        groups,
        seeds: &[1, 2, 3][..groups.len()],
        resamples: option % 40,
        padding: (size >= 192).then_some(&padding),
        is_shared: false,
    };
    plan.check()?;
    let primitives = vec![Primitive {
        name: NAMES[name],
        columns: read.clone(),
        mask: flag(0).then_some(&mask),
        options: &options,
    }];
    let count = if flag(1) { size } else { n };
    let units = || {
        Units::new(
            n,
            flag(1).then_some(&codes),
            if flag(2) {
                (0..count).step_by(option / 4 + 1).chain([count]).collect()
            } else {
                vec![0, count]
            },
        )
    };
    let dataset =
        || Dataset::new(Matrix::new(&x, n, columns, flag(3))?, &y, flag(4).then_some(&weights));
    let splits = || {
        Splits::new(
            n,
            (&codes[..n / 2], vec![0, n / 4, n / 2]),
            flag(5).then(|| (&codes[..], vec![0, n / 2, n])),
        )
    };
    let subset = [Subset::Degree, Subset::Forward, Subset::Backward][scheme % 3](size % 4);
    let candidates = [Candidate { subset, ridge: options[0] }, Candidate { subset, ridge: 1e3 }];

    match entry % 12 {
        0 => {
            let schemes = [
                Scheme::Units,
                Scheme::Blocks(Kind::Stationary, size as f64),
                Scheme::Blocks(Kind::Moving, size as f64),
                Scheme::Weights(WeightDistribution::Dirichlet),
            ];
            let pairs = if flag(3) { vec![(0, 0)] } else { Vec::new() };
            let resampling = Resampling {
                requests: &requests,
                plan,
                scheme: schemes[scheme % 4],
                block_lengths: None,
                pairs: &pairs,
                deletions: Deletions::Enough(20),
            };
            resampling.run(job).map(drop)
        }
        1 => {
            let samples = Vec::from_iter((0..requests.len()).map(|index| index % 3));
            let labels = &thirds[..partition.unit_bounds[partition.strata.len()]];
            permutation::permute(job, (&requests, &samples), &pairs, &plan, labels).map(drop)
        }
        2 => Segments {
            bounds: &[0, size, n],
            weights: flag(4).then_some(&weights),
            outside: flag(5),
        }
        .evaluate(job, &primitives)
        .map(drop),
        3 => folds::fold_labels::<u32>(
            job,
            Some(Seed(1)),
            (n, size),
            (flag(0).then_some(&codes), flag(1).then_some(&codes)),
        )
        .map(drop),
        4 => loo::residuals(job, &dataset()?, flag(0), &candidates).map(drop),
        5 => linear::held_out(job, &dataset()?, &splits()?, &candidates).map(drop),
        6 => logistic::held_out(
            job,
            &dataset()?,
            2 + option % 2,
            flag(0).then(splits).transpose()?.as_ref(),
            &candidates,
        )
        .map(drop),
        7 => screen::explained_proportions(job, &dataset()?, option % 3).map(drop),
        8 => sides::bags(job, &units()?, size, Seed(1)).map(drop),
        9 => labels::factorize_close(&Vec::from_iter(rows.iter().map(|row| row.0[0].into())))
            .map(drop),
        10 => association::associate(job, &requests, &plan, n % 2 == 0).map(drop),
        _ => Neighbours { dataset: dataset()?, classes: option % 3, ks: &[size, 1] }
            .held_out(job, &splits()?)
            .map(drop),
    }
}

libfuzzer_sys::fuzz_target!(|input: Input| drop(run(input)));

//! Cutting a call's primitives into batches that fit in the cache and in the promised memory.
//!
//! Every batch draws the same resamples afresh, which costs little beside its products.

use super::inputs::Inputs;
use super::request::{Data, Line, Request};
use super::statistics::built_in::BuiltIn;
use crate::draw::partition::Partition;
use crate::labels::add_counts;
use crate::runtime::{Result, memory, require};
use foldhash::{HashMap, HashMapExt, HashSet};
use std::ops::Range;

/// The most statistics of sums in a dense batch.
const MOST_DENSE: usize = 100;
/// From this many levels of one column on, each filter lists its rows and has no mask.
const LISTED_FROM: usize = 8;

/// Primitives that are resampled together.
pub struct Batch<'a> {
    pub inputs: Inputs<'a>,
    /// Positions among the inputs.
    pub pairs: Vec<(usize, usize)>,
    /// Where each of the statistics' values goes among those of the call, and then each covariance
    /// after all those. `None` for a primitive of another batch that is here only for a pair.
    /// They rise, so a lone batch needs no reordering.
    pub destinations: Vec<Option<usize>>,
}

/// A primitive with the positions of its values.
struct Item<'a> {
    line: Line<'a>,
    outputs: Range<usize>,
    /// The pairs that are computed with it: their two items, and the positions of their values.
    pairs: Vec<([usize; 2], Range<usize>)>,
}

/// How a batch holds its features.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Layout {
    Dense,
    /// Each primitive has a list of the rows of one level of a column.
    Listed,
    /// Each primitive has features for many classes, nearly all zero in any row.
    ManyClasses,
}

/// The bytes that a batch or a jackknife may take, so that a call keeps within 50 MB and four times
/// its columns.
pub fn allowance(requests: &[Request]) -> usize {
    let mut vectors = HashSet::default();
    let mut lines = 0;
    for request in requests {
        match &request.data {
            Data::Columns(columns) => vectors.extend(columns.iter().map(|column| column.as_ptr())),
            Data::Matrix(matrix) => lines += matrix.columns(),
        }
    }
    (24 << 20) + 16 * (vectors.len() + lines) * requests[0].row_count()
}

fn items_of<'a>(requests: &'a [Request<'a>], pairs: &[(usize, usize)]) -> Result<Vec<Item<'a>>> {
    let mut items = memory::with_capacity(requests.iter().map(Request::primitive_count).sum())?;
    let mut firsts = memory::with_capacity(requests.len())?;
    let mut end = 0;
    let mut next = |count: usize| {
        end += count;
        end - count..end
    };
    for request in requests {
        firsts.push(items.len());
        let item = |line| Item { line, outputs: next(request.width()), pairs: Vec::new() };
        items.extend(request.lines().map(item));
    }
    for &(a, b) in pairs {
        require!(a.max(b) < requests.len(), "a pair is out of range");
        let [count_a, count_b] = [a, b].map(|index| requests[index].primitive_count());
        let [outputs_a, outputs_b] = [a, b].map(|index| requests[index].outputs());
        require!(
            count_a == count_b || outputs_a.min(outputs_b) == 1,
            "statistics with {outputs_a} and {outputs_b} values cannot be paired"
        );
        for line in 0..count_a.max(count_b) {
            let pair = [firsts[a] + line % count_a, firsts[b] + line % count_b];
            let outputs = next(requests[a].width().max(requests[b].width()));
            let host = pair[usize::from(count_b >= count_a)];
            memory::push(&mut items[host].pairs, (pair, outputs))?;
        }
    }
    Ok(items)
}

/// For each column of labels with enough filters on it, the number of rows at each level.
struct Levels(HashMap<*const u32, Vec<u32>>);

impl Levels {
    fn of(requests: &[Request]) -> Result<Self> {
        let mut wanted: HashMap<_, (&[u32], HashSet<u32>)> = HashMap::new();
        for request in requests.iter().filter(|request| request.is_one_sum()) {
            for (labels, level) in request.filter.single_levels() {
                wanted
                    .entry(labels.as_ptr())
                    .or_insert((labels, HashSet::default()))
                    .1
                    .insert(level);
            }
        }
        let mut sizes = HashMap::new();
        for (labels, levels) in wanted.into_values().filter(|(_, set)| set.len() >= LISTED_FROM) {
            let mut counts = memory::zeros(levels.into_iter().fold(0, u32::max) as usize + 1)?;
            add_counts(labels, &mut counts);
            sizes.insert(labels.as_ptr(), counts);
        }
        Ok(Self(sizes))
    }

    /// The labels and the level that list the fewest rows for a request, and the number of those.
    fn key<'a>(&self, request: &Request<'a>) -> Option<((&'a [u32], u32), usize)> {
        let with_size = |(labels, level): (&'a [u32], u32)| {
            Some(((labels, level), *self.0.get(&labels.as_ptr())?.get(level as usize)? as usize))
        };
        let keys = request.filter.single_levels().filter_map(with_size);
        keys.min_by_key(|&(_, size)| size).filter(|_| request.is_one_sum())
    }
}

struct Batcher<'a> {
    items: Vec<Item<'a>>,
    levels: Levels,
    partition: &'a Partition,
}

impl<'a> Batcher<'a> {
    /// An item and those that it is paired with.
    fn with_partners(&self, index: usize) -> impl Iterator<Item = usize> {
        [index].into_iter().chain(self.items[index].pairs.iter().flat_map(|(pair, _)| *pair))
    }

    fn request(&self, index: usize) -> &'a Request<'a> {
        self.items[index].line.request
    }

    fn layout(&self, index: usize) -> Layout {
        if self.with_partners(index).all(|index| self.levels.key(self.request(index)).is_some()) {
            Layout::Listed
        } else if self.request(index).has_many_classes() {
            Layout::ManyClasses
        } else {
            Layout::Dense
        }
    }

    /// A rough guess at the memory that an item adds to its batch.
    fn bytes(&self, index: usize, layout: Layout) -> usize {
        let request = self.request(index);
        let rows = self.partition.n_rows;
        let with_products = if self.items[index].pairs.is_empty() { 1 } else { 2 };
        match (layout, self.levels.key(request)) {
            (Layout::Listed, Some((_, size))) => 200 + 36 * size * with_products,
            (Layout::ManyClasses, _) => 40 * rows,
            _ => {
                let mask = if request.filter.conditions.is_empty() { 0 } else { rows };
                let units = self.partition.unit_bounds[self.partition.strata.len()];
                mask + if self.partition.clusters.is_some() { 24 * units } else { 0 }
            }
        }
    }

    /// The batch of these items, which rise.
    fn batch(&self, hosts: &[usize], layout: Layout) -> Result<Batch<'a>> {
        let mut members = Vec::from_iter(hosts.iter().flat_map(|&host| self.with_partners(host)));
        members.sort_unstable();
        members.dedup();
        let mut destinations = Vec::new();
        for member in &members {
            let is_host = hosts.binary_search(member).is_ok();
            destinations
                .extend(self.items[*member].outputs.clone().map(|at| is_host.then_some(at)));
        }
        let position = |item| members.partition_point(|&member| member < item);
        let mut pairs = Vec::new();
        let mut hosted = memory::collect(hosts.iter().flat_map(|&host| &self.items[host].pairs))?;
        hosted.sort_unstable_by_key(|(_, outputs)| outputs.start);
        for ([a, b], outputs) in hosted {
            memory::push(&mut pairs, (position(*a), position(*b)))?;
            outputs.clone().try_for_each(|at| memory::push(&mut destinations, Some(at)))?;
        }
        let lines = members.iter().map(|&member| {
            let line = self.items[member].line;
            let key = self.levels.key(line.request).filter(|_| layout == Layout::Listed);
            Line { key: key.map(|(key, _)| key), ..line }
        });
        Ok(Batch { inputs: Inputs::of(lines)?, pairs, destinations })
    }
}

/// `pairs` are positions among the requests.
pub fn batches<'a>(
    requests: &'a [Request<'a>],
    pairs: &[(usize, usize)],
    partition: &'a Partition,
) -> Result<Vec<Batch<'a>>> {
    let items = items_of(requests, pairs)?;
    let batcher = Batcher { items, levels: Levels::of(requests)?, partition };
    if batcher.items.len() == 1 {
        return Ok(vec![batcher.batch(&[0], Layout::Dense)?]);
    }
    let allowance = allowance(requests);
    let mut order =
        memory::collect((0..batcher.items.len()).map(|index| (batcher.layout(index), index)))?;
    order.sort_unstable();
    let mut batches = Vec::new();
    for alike in order.chunk_by(|a, b| a.0 == b.0) {
        let layout = alike[0].0;
        let mut hosts = Vec::new();
        let mut bytes = 0;
        let mut sums = 0;
        for &(_, index) in alike {
            let is_summed = BuiltIn::named(batcher.request(index).name)?.is_summed;
            let more = batcher.bytes(index, layout);
            let is_full =
                bytes + more > allowance || (layout == Layout::Dense && sums == MOST_DENSE);
            if is_full && !hosts.is_empty() {
                memory::push(&mut batches, batcher.batch(&hosts, layout)?)?;
                hosts.clear();
                (bytes, sums) = (0, 0);
            }
            memory::push(&mut hosts, index)?;
            bytes += more;
            sums += usize::from(is_summed);
        }
        memory::push(&mut batches, batcher.batch(&hosts, layout)?)?;
    }
    Ok(batches)
}

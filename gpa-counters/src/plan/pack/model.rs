//! All limits as one kind of problem, with what cannot matter taken out.
//!
//! An *item* needs *tokens*. A pass pays for a token once, however many of its items need it, and
//! pays in *resources* of limited capacity. Raw counters that always occur together are one token,
//! which costs size and slots. A selected event is a token that costs 1 of its pool. A mode's value
//! is a token that costs 1 of its key, whose capacity is 1. Thousands of raw counters in hundreds
//! of blocks so become some hundred tokens and a dozen resources.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::{Catalog, RawId, plan::Part};

/// A part is compared with at most this many others to find one that contains it.
const CONTAINER_TRIES: usize = 256;
/// The weight of a whole pass of one resource.
const FULL: u64 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Limit {
    // Modes come first: they refuse most items, and so end most tests early.
    Mode(u32),
    Size,
    Block(u32),
    Pool(u32),
}

impl Limit {
    fn capacity(self, catalog: &Catalog, size: Option<u32>) -> u32 {
        match self {
            Self::Mode(_) => 1,
            Self::Size => size.unwrap_or(u32::MAX),
            Self::Block(block) => catalog.entries().blocks[block as usize].slots,
            Self::Pool(pool) => catalog.entries().pool(pool).2,
        }
    }
}

pub(super) struct Resource {
    pub(super) limit: Limit,
    pub(super) capacity: u32,
}

#[derive(Default)]
pub(super) struct Token {
    /// Resources and amounts.
    pub(super) costs: Vec<(usize, u32)>,
    /// How much of a pass it takes, for heuristics.
    pub(super) weight: u64,
}

pub(super) struct Item {
    pub(super) tokens: Vec<usize>,
    pub(super) weight: u64,
    /// A part, and the parts that lie within it.
    pub(super) parts: Vec<usize>,
}

pub(super) struct Model {
    /// The heaviest first.
    pub(super) items: Vec<Item>,
    pub(super) tokens: Vec<Token>,
    pub(super) resources: Vec<Resource>,
}

impl Model {
    pub(super) fn new(catalog: &Catalog, parts: &[&Part], size: Option<u32>) -> Self {
        let (atoms, atoms_of) = atoms(catalog, parts);
        let implied_types = implied_block_types(catalog, &atoms);
        let mut costs = Costs { next_token: atoms.len(), implied_types, ..Costs::default() };
        let implied: Vec<_> =
            (0..).zip(&atoms).map(|(at, raw)| costs.add(catalog, at, raw)).collect();
        let mut tokens: Vec<Token> = (0..costs.next_token).map(|_| Token::default()).collect();
        let resources = binding_resources(catalog, size, costs.columns, &mut tokens);

        let item = |parts: Vec<usize>| {
            let atoms = atoms_of[parts[0]].iter();
            let all = atoms.flat_map(|atom| implied[*atom].iter().chain([atom])).copied();
            let mut needed: Vec<_> = all.filter(|&token| !tokens[token].costs.is_empty()).collect();
            needed.sort_unstable_by_key(|&token| (tokens[token].costs[0].0, token));
            needed.dedup();
            let weight = needed.iter().map(|&token| tokens[token].weight).sum();
            Item { tokens: needed, weight, parts }
        };
        let mut items: Vec<Item> = maximal(&atoms_of, atoms.len()).into_iter().map(item).collect();
        items.sort_by_key(|item| std::cmp::Reverse(item.weight));
        Self { items, tokens, resources }
    }
}

/// Groups the raw counters that lie in the same parts, and lists each part's groups, ascending.
fn atoms(catalog: &Catalog, parts: &[&Part]) -> (Vec<Vec<RawId>>, Vec<Vec<usize>>) {
    // Each part splits every group that it touches. Group 0 holds what no part has touched.
    let mut group_of = vec![0; catalog.raw_counters().len()];
    let mut splits = vec![(usize::MAX, 0)];
    for (index, part) in parts.iter().enumerate() {
        for raw in part.iter() {
            let group = &mut group_of[raw.index()];
            if splits[*group].0 != index {
                splits[*group] = (index, splits.len());
                splits.push((index, splits.len()));
            }
            *group = splits[*group].1;
        }
    }
    let (mut atoms, mut atom_of) = (Vec::<Vec<RawId>>::new(), vec![usize::MAX; splits.len()]);
    for (raw, &group) in (0..).zip(&group_of).filter(|&(_, &group)| group != 0) {
        if atom_of[group] == usize::MAX {
            atom_of[group] = atoms.len();
            atoms.push(Vec::new());
        }
        atoms[atom_of[group]].push(RawId(raw));
    }
    let atoms_of = |part: &&Part| {
        let with_atom = part.iter().map(|raw| (raw, atom_of[group_of[raw.index()]]));
        with_atom.filter(|&(raw, atom)| atoms[atom][0] == *raw).map(|(_, atom)| atom).collect()
    };
    let atoms_of = parts.iter().map(atoms_of).collect();
    (atoms, atoms_of)
}

/// Lists each part that no other contains, followed by those that it contains.
fn maximal(atoms_of: &[Vec<usize>], atoms: usize) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..atoms_of.len()).collect();
    order.sort_by_key(|&part| std::cmp::Reverse(atoms_of[part].len()));
    let (mut items, mut holders) = (Vec::<Vec<usize>>::new(), vec![Vec::new(); atoms]);
    for part in order {
        let own = &atoms_of[part];
        let rarest = own.iter().map(|&atom| &holders[atom]).min_by_key(|holders| holders.len());
        let contains = |&item: &usize| {
            own.iter().all(|atom| atoms_of[items[item][0]].binary_search(atom).is_ok())
        };
        match rarest.into_iter().flatten().copied().take(CONTAINER_TRIES).find(contains) {
            Some(item) => items[item].push(part),
            None => {
                own.iter().for_each(|&atom| holders[atom].push(items.len()));
                items.push(vec![part]);
            }
        }
    }
    items
}

/// The block types that another limit already enforces: a block or selector pool that is no larger,
/// and that pays for each of the type's events wherever it occurs. That is so where counters sum
/// over all instances, and leaving those types out keeps the searches short.
fn implied_block_types(catalog: &Catalog, atoms: &[Vec<RawId>]) -> BTreeSet<u32> {
    let mut always_paying: BTreeMap<u32, BTreeSet<Limit>> = BTreeMap::new();
    for atom in atoms {
        let mut paying: BTreeMap<(u32, u32), BTreeSet<Limit>> = BTreeMap::new();
        for needs in atom.iter().map(|&raw| &catalog.raw(raw).needs) {
            if let [pool, Some(event)] = needs.selectors {
                let limits = [needs.block.map(Limit::Block), pool.map(|pool| Limit::Pool(pool.0))];
                paying.entry(event).or_default().extend(limits.into_iter().flatten());
            }
        }
        for ((block_type, _), limits) in paying {
            let always = always_paying.entry(block_type).or_insert_with(|| limits.clone());
            always.retain(|limit| limits.contains(limit));
        }
    }
    let capacity = |limit: Limit| limit.capacity(catalog, None);
    always_paying.retain(|&own, limits| {
        limits.iter().any(|&limit| capacity(limit) <= capacity(Limit::Pool(own)))
    });
    always_paying.into_keys().collect()
}

/// For each limit, the tokens that count against it and by how much.
type Columns = BTreeMap<Limit, Vec<(usize, u32)>>;

#[derive(Default)]
struct Costs {
    columns: Columns,
    shared: BTreeMap<(Limit, u32), usize>,
    next_token: usize,
    implied_types: BTreeSet<u32>,
}

impl Costs {
    /// Records what a group of raw counters costs, and returns its event and mode tokens.
    fn add(&mut self, catalog: &Catalog, atom: usize, raw: &[RawId]) -> Vec<usize> {
        self.columns.entry(Limit::Size).or_default().push((atom, raw.len() as u32));
        let mut shared = BTreeSet::new();
        for needs in raw.iter().map(|&raw| &catalog.raw(raw).needs) {
            if let Some(block) = needs.block {
                let column = self.columns.entry(Limit::Block(block)).or_default();
                match column.last_mut() {
                    Some((last, amount)) if *last == atom => *amount += 1,
                    _ => column.push((atom, 1)),
                }
            }
            let selectors =
                needs.selectors().filter(|(pool, _)| !self.implied_types.contains(pool));
            shared.extend(selectors.map(|(pool, event)| (Limit::Pool(pool), event)));
            shared.extend(needs.modes.iter().map(|&(key, value)| (Limit::Mode(key), value)));
        }
        let token = |(limit, value)| {
            *self.shared.entry((limit, value)).or_insert_with(|| {
                self.columns.entry(limit).or_default().push((self.next_token, 1));
                self.next_token += 1;
                self.next_token - 1
            })
        };
        shared.into_iter().map(token).collect()
    }
}

/// Keeps the limits that the whole request would break, and one of each that are alike.
fn binding_resources(
    catalog: &Catalog,
    size: Option<u32>,
    columns: Columns,
    tokens: &mut [Token],
) -> Vec<Resource> {
    let (mut resources, mut seen) = (Vec::new(), HashSet::new());
    for (&limit, column) in &columns {
        let capacity = limit.capacity(catalog, size);
        let total: u32 = column.iter().map(|&(_, amount)| amount).sum();
        if total <= capacity || !seen.insert((capacity, column)) {
            continue;
        }
        for &(token, amount) in column {
            let token = &mut tokens[token];
            token.costs.push((resources.len(), amount));
            let share = match limit {
                Limit::Mode(_) => FULL / 16,
                // A resource matters as much as the passes that it alone would fill.
                _ => FULL * u64::from(amount) * u64::from(total) / u64::from(capacity).pow(2) / 8,
            };
            token.weight = token.weight.max(share.max(1));
        }
        resources.push(Resource { limit, capacity });
    }
    resources
}

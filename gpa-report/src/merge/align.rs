//! Which rows of two passes are the same work.

mod sequence;

use gpa_core::{Results, SampleKind};
use sequence::sure_pairs;

use crate::{
    tree::parent_index,
    work::{Work, hash},
};

/// For each row of `base`, the row of `other` that is surely the same work.
pub(super) struct Alignment {
    pub(super) rows: Vec<Option<usize>>,
    /// The first position at which the two differ.
    pub(super) difference: Option<usize>,
}

/// The usual case, which needs no hashing and no memory.
pub(super) fn have_same_rows(base: &Results, other: &Results) -> bool {
    base.len() == other.len()
        && base.rows().zip(other.rows()).all(|(a, b)| {
            (a.kind(), a.label(), parent_index(a)) == (b.kind(), b.label(), parent_index(b))
                && a.attributes().eq(b.attributes())
        })
}

/// Rows are paired wherever they stand, except look-alikes that could be paired either way. A row
/// with others inside it is paired if it holds the same ones, in any order.
pub(super) fn align(base: &Results, other: &Results, ignores_names: bool) -> Alignment {
    let (ours, theirs) = (Pass::new(base, ignores_names), Pass::new(other, ignores_names));
    if ours.commands == theirs.commands && ours.contents == theirs.contents {
        return Alignment { rows: (0..base.len()).map(Some).collect(), difference: None };
    }
    let mut pairing =
        Pairing { partners: vec![None; base.len()], is_taken: vec![false; other.len()] };
    // First over the whole frame, where the rows inside tell look-alike parents apart, and then
    // among siblings, which finds the look-alikes in a parent that has moved.
    let [all_ours, all_theirs] = [base, other].map(|results| Vec::from_iter(0..results.len()));
    pairing.add([(&ours, &all_ours), (&theirs, &all_theirs)], |pass| &pass.commands);
    pairing.add([(&ours, &ours.roots), (&theirs, &theirs.roots)], |pass| &pass.contents);
    for (row, inside) in ours.children.iter().enumerate() {
        if let Some(partner) = pairing.partners[row] {
            let lists = [(&ours, &inside[..]), (&theirs, &theirs.children[partner])];
            pairing.add(lists, |pass| &pass.contents);
        }
    }
    let holds_the_same = |(partner, &contents): (Option<usize>, &u64)| {
        partner.filter(|&partner| theirs.contents[partner] == contents)
    };
    let same = ours.commands.iter().zip(&theirs.commands).take_while(|(a, b)| a == b).count();
    Alignment {
        rows: pairing.partners.into_iter().zip(&ours.contents).map(holds_the_same).collect(),
        difference: Some(same),
    }
}

/// What the rows of one pass are recognised by.
struct Pass {
    /// Per row, a hash of what it is and how deep it lies.
    commands: Vec<u64>,
    /// The same with all that is inside it, in any order.
    contents: Vec<u64>,
    is_transfer: Vec<bool>,
    roots: Vec<usize>,
    children: Vec<Vec<usize>>,
}

impl Pass {
    fn new(results: &Results, ignores_names: bool) -> Self {
        let (mut commands, mut roots) = (Vec::new(), Vec::new());
        let (mut depths, mut children) = (vec![0; results.len()], vec![Vec::new(); results.len()]);
        for row in results.rows() {
            match row.parent() {
                Some(parent) => {
                    depths[row.index()] = depths[parent.index()] + 1;
                    children[parent.index()].push(row.index());
                }
                None => roots.push(row.index()),
            }
            let work = Work::of(row);
            let attributes = row.attributes().filter(|(key, _)| *key != "check");
            let names = (!ignores_names)
                .then(|| (work.label, attributes.map(hash).fold(0, u64::wrapping_add)));
            commands.push(hash((work.command(), work.target, names, depths[row.index()])));
        }
        let mut contents = vec![0; results.len()];
        for row in (0..results.len()).rev() {
            let inside = children[row].iter().map(|&child| contents[child]);
            contents[row] = hash((commands[row], inside.fold(0, u64::wrapping_add)));
        }
        let is_transfer = results.rows().map(|row| row.kind() == SampleKind::Transfer).collect();
        Self { commands, contents, is_transfer, roots, children }
    }
}

struct Pairing {
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairing {
    /// Pairs the rows of two lists that have no partner yet.
    fn add(&mut self, lists: [(&Pass, &[usize]); 2], keys: fn(&Pass) -> &[u64]) {
        let (base, base_rows) = lists[0];
        // Programs upload in any order, which must not cast doubt on the order of the other work.
        for transfers in [false, true] {
            let is_wanted = |row: usize| base.is_transfer[row] == transfers;
            if !base_rows.iter().any(|&row| is_wanted(row) && self.partners[row].is_none()) {
                continue;
            }
            let [(ours, our_keys), (theirs, their_keys)]: [(Vec<_>, Vec<_>); 2] =
                lists.map(|(pass, rows)| {
                    let rows = rows.iter().filter(|&&row| transfers || !pass.is_transfer[row]);
                    rows.map(|&row| (row, keys(pass)[row])).unzip()
                });
            for (a, b) in sure_pairs(&our_keys, &their_keys) {
                let (row, partner) = (ours[a], theirs[b]);
                if is_wanted(row) && self.partners[row].is_none() && !self.is_taken[partner] {
                    (self.partners[row], self.is_taken[partner]) = (Some(partner), true);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;

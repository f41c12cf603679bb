//! `anyOf` and `oneOf`, in a small form when the branches are told apart by constants.

use rustc_hash::FxHashSet;

use super::{Formula, Formulas, Node, Scalar, kind};

impl Formulas {
    /// At least one of `branches`. Lists of values become one list.
    pub(super) fn at_least_one(&mut self, branches: &[Formula]) -> Formula {
        let (mut values, mut others) = (Vec::new(), Vec::new());
        for &branch in branches {
            match self.as_list(branch) {
                Some(listed) => values.extend(listed),
                None => others.push(branch),
            }
        }
        let listed = self.listing(values);
        self.any([listed].into_iter().chain(others))
    }

    /// Exactly one of `branches`.
    pub(super) fn exactly_one(&mut self, branches: &[Formula]) -> Formula {
        if self.are_exclusive(branches) { self.at_least_one(branches) } else { self.one_by_halves(branches) }
    }

    fn one_by_halves(&mut self, branches: &[Formula]) -> Formula {
        if branches.len() < 2 {
            return self.any(branches.iter().copied());
        }
        let (left, right) = branches.split_at(branches.len() / 2);
        let sides = [(left, right), (right, left)].map(|(one, none)| {
            let (one, some) = (self.one_by_halves(one), self.any(none.iter().copied()));
            self.all([one, !some])
        });
        self.any(sides)
    }

    /// Whether the branches have no value in common, or are objects that need a tag and have no tag in common.
    fn are_exclusive(&self, branches: &[Formula]) -> bool {
        let differ = |values_of: &dyn Fn(Formula) -> Option<Vec<Scalar>>| {
            let mut seen = FxHashSet::default();
            let is_new = |values: Vec<Scalar>| values.into_iter().all(|value| seen.insert(value));
            branches
                .iter()
                .map(|&branch| values_of(branch))
                .collect::<Option<Vec<_>>>()
                .is_some_and(|all| all.into_iter().all(is_new))
        };
        let is_tag = |node: &Node| matches!(node, Node::Has(name) if differ(&|branch| self.tags(branch, name)));
        differ(&|branch| self.as_list(branch))
            || branches.first().is_some_and(|&first| self.demands(first).into_iter().flatten().any(is_tag))
    }

    /// The values of the member `name`, if `branch` is an object that needs it and lists them.
    fn tags(&self, branch: Formula, name: &str) -> Option<Vec<Scalar>> {
        let demands = self.demands(branch);
        let mut nodes = demands.iter().flatten();
        let is_required = nodes.clone().any(|node| matches!(node, Node::Has(has) if **has == *name));
        let listed = nodes.find_map(|node| match node {
            Node::Member(member, formula) if **member == *name => self.as_list(*formula),
            _ => None,
        });
        listed.filter(|_| is_required && self.kinds_of(branch) == kind::OBJECT)
    }

    /// The values of `formula`, if it is a list of them and says nothing else but their kinds.
    fn as_list(&self, formula: Formula) -> Option<Vec<Scalar>> {
        let mut demands = self.demands(formula);
        demands.retain(|node| !matches!(node, Some(Node::Kinds(_))));
        let [Some(Node::OneOf(values))] = demands[..] else { return None };
        Some(values.iter().filter(|value| value.kind() & self.kinds_of(formula) != 0).cloned().collect())
    }

    /// The parts of a conjunction, two levels deep. A negated one is `None`.
    fn demands(&self, formula: Formula) -> Vec<Option<&Node>> {
        let parts = |formula: Formula| match self.node(formula) {
            Node::And(parts) if formula.is_positive() => parts.to_vec(),
            _ => vec![formula],
        };
        parts(formula).into_iter().flat_map(parts).map(|part| part.is_positive().then(|| self.node(part))).collect()
    }
}

//! What the children of one turn have used between them.

use std::sync::Arc;

use neo_core::{Halt, Layer, Link, Outcome, Spend, Turn, async_trait};
use parking_lot::Mutex;

use crate::Limits;

pub(crate) struct Budget {
    limits: Limits,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    children: usize,
    children_usd: f64,
    turn_usd: f64,
}

impl Budget {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, used: Mutex::default() }
    }

    pub(crate) fn reset(&self) {
        *self.used.lock() = Used::default();
    }

    /// Takes the parent's own account of the turn, which by now includes its finished children.
    pub(crate) fn observe_turn(&self, spend: Spend) {
        self.used.lock().turn_usd = spend.cost_usd.unwrap_or_default();
    }

    /// How many more children may start.
    pub(crate) fn room(&self) -> usize {
        self.limits.per_turn.saturating_sub(self.used.lock().children)
    }

    /// Counts one more child, if there is room for it.
    pub(crate) fn admit(&self) -> Result<(), Halt> {
        self.check_cost()?;
        let (mut used, limit) = (self.used.lock(), self.limits.per_turn);
        if used.children >= limit {
            return Err(Halt(format!(
                "this turn has used its {limit} subagents; do the rest yourself"
            )));
        }
        used.children += 1;
        Ok(())
    }

    /// A layer for one child, which passes its spend on to `parent` as it goes.
    pub(crate) fn meter(self: &Arc<Self>, parent: Link) -> Arc<dyn Layer> {
        Arc::new(Meter { budget: Arc::clone(self), parent, passed_on: Mutex::default() })
    }

    fn check_cost(&self) -> Result<(), Halt> {
        let (used, limit) = (self.used.lock(), self.limits.cost_usd);
        if used.children_usd >= limit {
            return Err(Halt(format!(
                "subagents have cost ${limit} in this turn (subagents.max_cost)"
            )));
        }
        match self.limits.turn_cost_usd {
            Some(limit) if used.turn_usd >= limit => {
                Err(Halt(format!("the turn has cost ${limit}")))
            }
            _ => Ok(()),
        }
    }
}

struct Meter {
    budget: Arc<Budget>,
    parent: Link,
    passed_on: Mutex<Spend>,
}

impl Meter {
    fn pass_on(&self, turn: Turn<'_>) {
        let total = turn.conversation.spend();
        let mut passed_on = self.passed_on.lock();
        let new = total.since(std::mem::replace(&mut passed_on, total));
        self.parent.charge(new);
        let mut used = self.budget.used.lock();
        used.children_usd += new.cost_usd.unwrap_or_default();
        used.turn_usd += new.cost_usd.unwrap_or_default();
    }
}

#[async_trait]
impl Layer for Meter {
    async fn before_request(&self, turn: Turn<'_>) -> Result<(), Halt> {
        self.pass_on(turn);
        self.budget.check_cost()
    }

    async fn after_turn(&self, _: &Outcome, turn: Turn<'_>) {
        self.pass_on(turn);
    }
}

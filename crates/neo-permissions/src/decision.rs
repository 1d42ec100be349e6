//! What the policy concludes about a call, and how that is put to people.

use neo_core::{Verdict, text};

use crate::{Mode, Rule, shell};

/// Why a call cannot simply run.
pub(crate) enum Objection {
    Deny(String),
    Ask(Ask),
}

pub(crate) struct Ask {
    pub title: String,
    /// A whole sentence, where the mode alone does not explain the question.
    pub reason: Option<String>,
    pub remedy: Remedy,
}

/// What would have let the call run unasked.
pub(crate) enum Remedy {
    /// These rules, which "always" adds for the session.
    Grant(Vec<Rule>),
    /// These rules, which reach too far to be one key press away.
    Rules(Vec<Rule>),
    /// No rule, but this mode.
    Mode(Mode),
    /// Something else, as a whole sentence.
    Advice(&'static str),
}

impl Objection {
    pub fn ask(title: impl Into<String>, reason: Option<String>, remedy: Remedy) -> Self {
        Self::Ask(Ask { title: title.into(), reason, remedy })
    }

    pub fn forbidden(rule: &Rule) -> Self {
        Self::Deny(format!(
            "Denied by the rule {rule} in permissions.deny. Do not try to get around that."
        ))
    }

    /// One objection that stands for both. Of two questions, the first gives the title.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (denial @ Self::Deny(_), _) | (_, denial @ Self::Deny(_)) => denial,
            (Self::Ask(first), Self::Ask(second)) => Self::Ask(Ask {
                title: first.title,
                reason: first.reason.or(second.reason),
                remedy: first.remedy.and(second.remedy),
            }),
        }
    }
}

impl Remedy {
    fn and(self, other: Self) -> Self {
        let join = |mut rules: Vec<Rule>, mut more: Vec<Rule>| {
            more.retain(|rule| !rules.contains(rule));
            rules.append(&mut more);
            rules
        };
        match (self, other) {
            (advice @ Self::Advice(_), _) | (_, advice @ Self::Advice(_)) => advice,
            (Self::Mode(first), Self::Mode(second)) => Self::Mode(first.max(second)),
            (mode @ Self::Mode(_), _) | (_, mode @ Self::Mode(_)) => mode,
            (Self::Grant(rules), Self::Grant(more)) => Self::Grant(join(rules, more)),
            (Self::Grant(rules) | Self::Rules(rules), Self::Grant(more) | Self::Rules(more)) => {
                Self::Rules(join(rules, more))
            }
        }
    }
}

impl Ask {
    /// The rules that an answer of "always" adds, if it is on offer. The user must be able to read
    /// them all on one line.
    pub fn offer(&self) -> Option<&[Rule]> {
        const MAX_CHARS: usize = 120;
        let Remedy::Grant(rules) = &self.remedy else { return None };
        let shown = list(rules);
        (text::one_line(&text::inert(&shown), MAX_CHARS) == shown).then_some(rules)
    }

    pub fn question(self) -> Verdict {
        let grant = self.offer().map(list);
        Verdict::Ask { title: self.title, reason: self.reason, grant }
    }

    /// The denial that takes the question's place when nobody is there to answer.
    pub fn unanswerable(self) -> Verdict {
        let advice = match self.remedy {
            Remedy::Grant(rules) | Remedy::Rules(rules) => {
                let flags: Vec<String> = rules.iter().map(allow_flag).collect();
                format!("The user can allow it with {}.", text::clip_middle(&flags.join(" "), 600))
            }
            Remedy::Mode(mode) => format!("The user can allow it with --mode {mode}."),
            Remedy::Advice(advice) => advice.into(),
        };
        let reason = self.reason.map(|reason| reason + " ").unwrap_or_default();
        Verdict::Deny(format!(
            "Denied: this needs approval, and nobody is here to ask. {reason}{advice}"
        ))
    }
}

fn list(rules: &[Rule]) -> String {
    rules.iter().map(Rule::to_string).collect::<Vec<_>>().join(", ")
}

/// The command-line flag that adds `rule`, ready to paste into a shell.
pub(crate) fn allow_flag(rule: &Rule) -> String {
    format!("--allow {}", shell::quote(&rule.to_string()))
}

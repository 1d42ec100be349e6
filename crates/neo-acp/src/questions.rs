//! The engine's questions, as requests for permission.

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, ToolCallStatus,
};
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use neo_core::text::{code_block, inert};
use neo_core::{Answer, Command, Label, Preview, Question};

use crate::calls::{Calls, describe, named};
use crate::editor::Editor;

const YES: &str = "allow";
const ALWAYS: &str = "always";

/// The questions that the editor has yet to answer.
#[derive(Default)]
pub(crate) struct Questions(FuturesUnordered<BoxFuture<'static, Answered>>);

pub(crate) struct Answered {
    id: u64,
    /// Nothing if the user stopped the turn instead.
    answer: Option<Answer>,
    /// The call that was made up to carry the question, if none of the agent's own does.
    carrier: Option<String>,
}

impl Questions {
    pub(crate) fn ask(&mut self, question: Question, editor: &Editor, calls: &mut Calls) {
        let Question { id, title, reason, grant, call, asker, preview } = question;
        // A child's calls are not shown, and their ids may be the same as the agent's.
        let own = call.as_ref().filter(|_| asker.is_none()).map(|call| call.id.clone());
        let carrier = own.is_none().then(|| format!("question-{id}"));
        let key = own.or(carrier.clone()).unwrap_or_default();

        let asker = asker.map(|task| format!("For the subagent \"{task}\":"));
        let words: Vec<String> =
            [asker, Some(title.clone()), reason].into_iter().flatten().collect();
        let mut content = vec![inert(&words.join(" ")).into_owned().into()];
        match preview {
            Some(Preview::Command(line)) => content.push(code_block("sh", &inert(&line)).into()),
            Some(Preview::Text(text)) => content.push(code_block("", &inert(&text)).into()),
            Some(Preview::Diff(diff)) => content.extend(calls.diff(&diff)),
            None => {}
        }
        let subject = match call {
            Some(call) => describe(call),
            None => named(&Label::new(title, "")),
        };
        let subject = calls.announce(&key, subject.content(content));

        let option = |id: &'static str, name: String, kind| PermissionOption::new(id, name, kind);
        let always = grant.map(|grant| format!("Allow {} for this session", inert(&grant)));
        let options = [
            Some(option(YES, "Allow".into(), PermissionOptionKind::AllowOnce)),
            always.map(|name| option(ALWAYS, name, PermissionOptionKind::AllowAlways)),
            Some(option("reject", "Reject".into(), PermissionOptionKind::RejectOnce)),
        ];
        let response = editor.ask(subject, options.into_iter().flatten().collect());
        self.0.push(Box::pin(async move {
            let answer = match response.await.map(|response| response.outcome) {
                Ok(RequestPermissionOutcome::Cancelled) => None,
                Ok(RequestPermissionOutcome::Selected(chosen)) => match &*chosen.option_id.0 {
                    YES => Some(Answer::Yes),
                    ALWAYS => Some(Answer::Always),
                    _ => Some(Answer::No),
                },
                _ => Some(Answer::No),
            };
            Answered { id, answer, carrier }
        }));
    }

    /// Nothing, at once, if no question is open. Cancel-safe.
    pub(crate) async fn next_answer(&mut self) -> Option<Answered> {
        self.0.next().await
    }
}

impl Answered {
    /// Closes the question's own call, and gives what to tell the engine.
    pub(crate) fn settle(self, calls: &mut Calls) -> Command {
        let Self { id, answer, carrier } = self;
        if let Some(key) = carrier {
            let agreed = answer.is_some_and(|answer| answer != Answer::No);
            calls.close(
                &key,
                if agreed { ToolCallStatus::Completed } else { ToolCallStatus::Failed },
            );
        }
        answer.map_or(Command::Cancel, |answer| Command::Answer { id, answer })
    }
}

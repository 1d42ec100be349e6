//! The slash commands that belong to no one library.

mod context;
mod model;

use std::sync::Arc;

use neo_core::text::one_line;
use neo_core::{BoxError, Response, SlashCommand, SlashContext, SlashSpec, async_trait};

use crate::Setup;
use crate::table::table;
pub(crate) use model::restore_model;

pub(crate) fn all(setup: &Setup) -> [Arc<dyn SlashCommand>; 6] {
    [
        Arc::new(model::ModelCommand(setup.models.clone())),
        Arc::new(model::EffortCommand),
        Arc::new(context::Compact),
        Arc::new(context::Context),
        Arc::new(context::Tokens),
        Arc::new(Tools),
    ]
}

struct Tools;

#[async_trait]
impl SlashCommand for Tools {
    fn spec(&self) -> SlashSpec {
        SlashSpec::new("tools", "", "List the tools that the model has")
    }

    async fn run(&self, _: &str, context: SlashContext<'_>) -> Result<Response, BoxError> {
        let rows = context.tools().iter().map(|tool| {
            let spec = tool.spec();
            let first_sentence = spec.description.split_inclusive(". ").next().unwrap_or_default();
            [spec.name.clone(), one_line(first_sentence, 100)]
        });
        Ok(Response::Text(table(rows)))
    }
}

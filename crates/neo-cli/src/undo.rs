//! `neo undo`.

use anyhow::{Context, bail};
use neo_core::text::count;
use neo_session::{Conflicts, Listed, Rewind, Scope, Sessions, Snapshots, Target, Undo};
use neo_workspace::find_root;

use crate::dispatch::Invocation;
use crate::places::Places;

#[derive(clap::Args)]
pub(crate) struct UndoArgs {
    /// Go ahead without asking. Files that you have changed since are kept
    #[arg(short, long)]
    yes: bool,
    /// Take back the last undo instead
    #[arg(long)]
    redo: bool,
}

pub(crate) fn run(args: UndoArgs, invocation: &mut Invocation) -> anyhow::Result<()> {
    let undo = open_latest(&args, invocation)?;
    let plan = undo.plan(if args.redo { Target::Redo } else { Target::LastTurn })?;
    if plan.files().next().is_none() && !plan.warnings.is_empty() {
        bail!("nothing was undone. {}", plan.warnings.join(" "));
    }
    invocation.stdout.line(preview(&plan))?;
    let foreseen = plan.warnings.clone();
    foreseen.iter().for_each(|warning| invocation.stderr.warn(warning));

    if !args.yes && !invocation.is_attended() {
        bail!("nothing was changed, as there is nobody to ask; add --yes to go ahead");
    }
    if !args.yes && !invocation.confirm("Go ahead?")? {
        bail!("nothing was changed");
    }
    let changed = plan.conflicts().len();
    let question = format!("Overwrite the {} changed since?", count(changed, "file", "files"));
    let overwrites = changed > 0 && !args.yes && invocation.confirm(&question)?;
    let conflicts = if overwrites { Conflicts::Overwrite } else { Conflicts::Keep };

    let rewound = undo.rewind(plan, Scope::Both, conflicts)?;
    let files = count(rewound.restored.len(), "file", "files");
    let hint = if args.redo { "" } else { " `neo undo --redo` takes this back." };
    invocation.stdout.line(format!("Rewound the conversation and {files}.{hint}"))?;
    let unforeseen = rewound.warnings.iter().filter(|warning| !foreseen.contains(warning));
    unforeseen.for_each(|warning| invocation.stderr.warn(warning));
    if !rewound.warnings.is_empty() {
        bail!("not everything went back");
    }
    Ok(())
}

/// The project's latest session that has something to take back. No config is read, since the
/// turn may be the very one that broke it.
fn open_latest(args: &UndoArgs, invocation: &mut Invocation) -> anyhow::Result<Undo> {
    let Places { neo_home, root, home, .. } = invocation.places()?;
    let sessions = Sessions::new(&neo_home);
    let latest = sessions.list()?.sessions.into_iter().find(|Listed { summary, .. }| {
        let steps = if args.redo { summary.rewinds } else { summary.turns };
        steps > 0 && summary.cwd.starts_with(&root) && find_root(&summary.cwd) == root
    });
    let if_none = if args.redo {
        "there is no undo to take back in this folder"
    } else {
        "there is no saved turn to undo in this folder; `neo run` saves one only with --save"
    };
    let resumed = sessions.open(&latest.context(if_none)?.id)?;
    resumed.warning.iter().for_each(|warning| invocation.stderr.warn(warning));
    let git = invocation.env.keyless_git();
    Ok(Undo::new(resumed.session, Snapshots::new(&neo_home, &root, home.as_deref(), git)))
}

fn preview(plan: &Rewind) -> String {
    let conflicts = plan.conflicts();
    let rows = plan.files().map(|(verb, path)| {
        let remark = if conflicts.binary_search(&path).is_ok() { " (changed since)" } else { "" };
        format!("\n  {verb:<7}  {path}{remark}")
    });
    let rows: String = rows.collect();
    let rows = if rows.is_empty() { "\n  no files change" } else { &rows };
    format!("Going back to {}:{rows}", plan.destination())
}

//! `neo doctor`: whether Neo is ready to work here. It makes no network call and shows no secret.

mod health;

use std::io;

use neo_core::text::one_line;
use neo_llm::Vendor;
use neo_sandbox::{Level, Policy, Sandbox};
use neo_session::Sessions;
use serde::Serialize;

use crate::dispatch::{FAILURE, Invocation, SUCCESS};
use crate::places::Places;
use crate::table::headed;
use crate::{Environment, Setup};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Pass,
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Row {
    status: Status,
    check: &'static str,
    detail: String,
}

type Finding = (Status, String);

pub(crate) fn run(json: bool, invocation: &mut Invocation) -> anyhow::Result<u8> {
    let places = invocation.places()?;
    let setup = Setup::load(&invocation.cwd, invocation.env.clone(), invocation.agent.clone());
    let given_config = |check: fn(&Setup) -> Finding| {
        setup.as_ref().map_or((Status::Warn, "skipped, as the config is broken".into()), check)
    };
    let findings = [
        (
            "config",
            setup.as_ref().map_or_else(|error| (Status::Fail, format!("{error:#}")), config),
        ),
        ("provider", given_config(provider)),
        ("credentials", given_config(credentials)),
        ("model", given_config(model)),
        ("sessions", sessions(&places)),
        ("git", git(&invocation.env)),
        ("workspace", workspace(&places)),
        ("sandbox", sandbox(&places, &invocation.env)),
        ("trust", given_config(trust)),
        ("agents", health::agents(&places)),
        ("skills", health::skills(&places)),
        ("bundles", health::bundles(&places)),
        ("templates", health::templates(&places)),
        ("hooks", given_config(health::hooks)),
        ("logs", given_config(health::logs)),
    ];
    let rows = findings.map(|(check, (status, detail))| Row {
        status,
        check,
        detail: one_line(&detail, usize::MAX),
    });
    let ok = rows.iter().all(|row| row.status != Status::Fail);
    invocation.stdout.line(if json {
        serde_json::to_string_pretty(&serde_json::json!({ "ok": ok, "checks": rows }))?
    } else {
        let cells = |row: Row| {
            let status = match row.status {
                Status::Pass => "pass",
                Status::Warn => "warn",
                Status::Fail => "fail",
            };
            [status.into(), row.check.into(), row.detail]
        };
        headed(["STATUS", "CHECK", "DETAIL"], rows.into_iter().map(cells))
    })?;
    Ok(if ok { SUCCESS } else { FAILURE })
}

fn config(setup: &Setup) -> Finding {
    let files = setup.sources.iter().map(|file| setup.places.show(file));
    let sources =
        ["built-in defaults".into()].into_iter().chain(files).collect::<Vec<_>>().join(", ");
    match setup.warnings.as_slice() {
        [] => (Status::Pass, sources),
        warnings => (Status::Warn, format!("{sources}; {}", warnings.join("; "))),
    }
}

/// The provider that an agent would use, if one is named or has a credential.
fn vendor(setup: &Setup) -> anyhow::Result<Option<Vendor>> {
    Ok(match setup.backend().provider {
        Some(name) => Some(setup.models.vendor(&name)?.clone()),
        None => setup.models.endpoint(None).ok().map(|endpoint| endpoint.vendor().clone()),
    })
}

fn provider(setup: &Setup) -> Finding {
    match vendor(setup) {
        Ok(Some(vendor)) => (Status::Pass, format!("{} at {}", vendor.name, vendor.address())),
        Ok(None) => (Status::Warn, "none is configured, and none has a credential".into()),
        Err(error) => (Status::Fail, format!("{error:#}")),
    }
}

fn credentials(setup: &Setup) -> Finding {
    if vendor(setup).is_err() {
        return (Status::Warn, "skipped, as the provider is unknown".into());
    }
    let endpoint = setup.models.endpoint(setup.backend().provider.as_deref());
    match endpoint.and_then(|endpoint| setup.models.credential(endpoint.vendor())) {
        Ok(Some(found)) => (Status::Pass, format!("from {}", found.source)),
        Ok(None) => (Status::Pass, "none is needed".into()),
        Err(error) => (Status::Fail, format!("{error:#}")),
    }
}

fn model(setup: &Setup) -> Finding {
    let Ok(Some(vendor)) = vendor(setup) else {
        return (Status::Warn, "skipped, as there is no provider".into());
    };
    match setup.backend().model.or(vendor.default_model.clone()) {
        Some(id) if vendor.model(&id).price.is_some() => (Status::Pass, id),
        Some(id) => (Status::Warn, format!("{id}, which the model table has no price for")),
        None => (Status::Pass, "the first that the server lists".into()),
    }
}

fn sessions(places: &Places) -> Finding {
    let sessions = Sessions::new(&places.neo_home);
    let folder = places.show(sessions.folder());
    match sessions.folder().read_dir().and_then(|_| tempfile::tempfile_in(sessions.folder())) {
        Ok(_) => (Status::Pass, folder),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            (Status::Warn, format!("{folder} is not created yet"))
        }
        Err(error) => (Status::Fail, format!("cannot use {folder}: {error}")),
    }
}

fn git(env: &Environment) -> Finding {
    let path = env.path("PATH").unwrap_or_default();
    match neo_workspace::find_program("git", path.as_os_str()) {
        Some(git) => (Status::Pass, git.display().to_string()),
        None => (Status::Fail, "not on PATH; install it".into()),
    }
}

fn workspace(places: &Places) -> Finding {
    let root = places.show(&places.root);
    if places.home.as_ref().is_some_and(|home| home.starts_with(&places.root)) {
        let lost = "`neo run` needs --mode here, and nothing can be undone";
        (Status::Warn, format!("{root} is or holds your home folder, so {lost}"))
    } else if places.root.join(".git").exists() {
        (Status::Pass, root)
    } else {
        (Status::Warn, format!("{root} is not in a git repository"))
    }
}

fn sandbox(places: &Places, env: &Environment) -> Finding {
    // With no home folder in the policy, trying the sandbox creates no cache folders there.
    let policy = Policy { root: places.root.clone(), cwd: places.cwd.clone(), ..Policy::default() };
    match Sandbox::new(neo_sandbox::Environment::new(env.pairs(), [""; 0]), policy).level() {
        Ok(Level::Full) => (Status::Pass, "full".into()),
        Ok(Level::Reduced(losses)) => (Status::Warn, format!("reduced: {losses}")),
        Err(error) => (Status::Warn, format!("none, so `neo run` needs --mode: {error}")),
    }
}

fn trust(setup: &Setup) -> Finding {
    match &setup.widening {
        None => (Status::Pass, "this project's config widens nothing".into()),
        Some(widening) if widening.is_trusted() => {
            (Status::Pass, format!("{} is trusted", widening.source))
        }
        Some(widening) => (Status::Warn, widening.skipped()),
    }
}

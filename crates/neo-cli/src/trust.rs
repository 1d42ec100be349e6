//! `neo trust`.

use neo_permissions::Trust;

use crate::config;
use crate::dispatch::Invocation;

pub(crate) fn grant(invocation: &mut Invocation) -> anyhow::Result<()> {
    let places = invocation.places()?;
    let config::Loaded { widening, warnings, .. } = config::load(&places, None)?;
    warnings.iter().for_each(|warning| invocation.stderr.warn(warning));
    if crate::brain::grant_trust(invocation)? && widening.is_none() {
        return Ok(());
    }
    let Some(widening) = widening else {
        return Ok(invocation
            .stdout
            .line("This project's config widens nothing, so it needs no trust.")?);
    };
    let file = &widening.source;
    let settings = widening.lines().join("\n  ");
    invocation.stdout.line(format!("{file} widens what Neo may do:\n  {settings}"))?;
    if !widening.is_trusted()
        && invocation.is_attended()
        && !invocation.confirm("Trust these settings?")?
    {
        anyhow::bail!("nothing was trusted");
    }
    widening.record_trust()?;
    Ok(invocation
        .stdout
        .line("Trusted until these settings change. `neo trust --revoke` takes it back.")?)
}

pub(crate) fn revoke(invocation: &mut Invocation) -> anyhow::Result<()> {
    let places = invocation.places()?;
    crate::brain::revoke_trust(invocation)?;
    let file = config::project_file(&places);
    let was_trusted =
        Trust::new(&places.neo_home, file.parent().unwrap_or(&places.root))?.revoke()?;
    let state = if was_trusted { "is no longer trusted" } else { "was not trusted" };
    Ok(invocation.stdout.line(format!("{} {state}.", places.show(&file)))?)
}

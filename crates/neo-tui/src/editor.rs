//! Editing the draft in the user's own editor.

use std::io::{self, Write};

use crate::Options;

/// What the user made of `text`. An editor that fails changes nothing.
pub async fn edit(text: &str, options: &Options) -> io::Result<String> {
    let unset = || io::Error::other("set VISUAL or EDITOR to the editor that you want");
    let editor = options.editor.as_ref().ok_or_else(unset)?;
    let mut file = tempfile::Builder::new().prefix("neo-").suffix(".md").tempfile()?;
    file.write_all(text.as_bytes())?;
    // Through a shell, as git does, since the setting may carry arguments. The trap leaves it to
    // the editor whether ctrl+c ends it.
    let mut command = tokio::process::Command::new("/bin/sh");
    command
        .args(["-c", &format!("trap : INT; {editor} \"$1\""), "sh"])
        .arg(file.path())
        .kill_on_drop(true);
    command.current_dir(&options.cwd).env_clear().envs(options.environment.iter().cloned());
    let status = command.status().await?;
    if !status.success() {
        return Err(io::Error::other(format!("{editor} ended with {status}")));
    }
    // Whatever was saved is taken, since refusing it would lose the user's work.
    let edited = String::from_utf8_lossy(&std::fs::read(file.path())?).replace("\r\n", "\n");
    Ok(edited.trim_start_matches('\u{feff}').trim_end_matches('\n').into())
}

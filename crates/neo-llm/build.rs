//! Turns the model table into JSON, which every start of Neo parses far quicker than YAML.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=models.yaml");
    let table: serde_json::Value = serde_yaml::from_str(&fs::read_to_string("models.yaml")?)?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("models.json"), table.to_string())?)
}

//! A starter bot. Improve `choose`. Stdout is for replies only: log with `eprintln!`.

use serde_json::{json, Value};
use std::{error::Error, io};

/// Returns one of the strings in `legal`. `_view` is the position as this seat sees it.
fn choose<'a>(_view: &Value, legal: &'a [String]) -> &'a str {
    &legal[legal.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    for line in io::stdin().lines() {
        let mut message: Value = serde_json::from_str(&line?)?;
        let Some(id) = message.get("id") else {
            continue;
        };
        let mut reply = json!({ "id": id });
        if message["type"] == "act" {
            let legal: Vec<String> = serde_json::from_value(message["legal"].take())?;
            reply["action"] = choose(&message["view"], &legal).into();
        }
        println!("{reply}");
    }
    Ok(())
}

//! Running a test in a child process.

use std::process::Command;
use std::{env, thread};

const CHILD_ID_VARIABLE: &str = "TEST_CHILD";

/// Re-runs the calling test in a child process with the environment `variables`, and calls `body` there.
///
/// A test may call this several times, with different `variables` each time. In the parent it returns what the child
/// printed.
pub fn run_in_child(variables: &[(&str, &str)], body: impl FnOnce() -> warpmat::Result<()>) -> Option<String> {
    let (child_id, completion_marker) = (format!("{variables:?}"), "the child has finished");
    match env::var(CHILD_ID_VARIABLE) {
        Ok(actual_id) if actual_id == child_id => body().map(|()| println!("{completion_marker}")).unwrap(),
        Ok(_) => {}
        Err(_) => {
            let mut child = Command::new(env::current_exe().unwrap());
            child.args([thread::current().name().expect("a test's thread has its name"), "--exact", "--nocapture"]);
            let output = child.envs(variables.iter().copied()).env(CHILD_ID_VARIABLE, &child_id).output().unwrap();
            let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            assert!(
                output.status.success() && printed.contains(completion_marker),
                "with {child_id}: {}\n{printed}",
                output.status
            );
            print!("{printed}");
            return Some(printed);
        }
    }
    None
}

//! Macros that generate the boilerplate of doc examples.

/// A doc example of these lines. Hidden lines import the crate, define `dev` and return a `Result`.
macro_rules! example {
    ($($line:expr),* $(,)?) => {
        concat!(
            "\n```\n# use warpmat::*;\n# let dev = Device::auto()?;\n",
            $($line, "\n",)*
            "# Ok::<(), Error>(())\n```"
        )
    };
}

/// As [`example`], after a line that defines `a`.
macro_rules! example_on_a {
    ($($line:expr),* $(,)?) => {
        example!("let a = Matrix::from_slice(&dev, (2, 3), &[1, 2, 3, 4, 5, 6])?;", $($line),*)
    };
}

//! The layering of the crates, and the checks that each builds alone and that the front ends share one build.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Result;
use crate::shell::{cargo, output_of, show_and_run};

/// A crate depends only on layers after its own.
const LAYERS: [&[&str]; 5] = [
    &["cli", "python"],
    &["jobs"],
    &["set-cover", "sparse-pca", "lsh", "submodular", "formats", "render"],
    &["text"],
    &["lp-core"],
];
/// The only crates whose users compile C++.
const WITH_HIGHS: [&str; 4] = ["set-cover", "jobs", "cli", "python"];

pub fn run() -> Result {
    let metadata: Value =
        serde_json::from_str(&output_of(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?)?;
    let packages = metadata["packages"].as_array().ok_or("cargo listed no packages")?;
    let members: Vec<&str> = packages.iter().filter_map(|package| package["name"].as_str()).collect();
    let mut faults = crate::checkers::faults()?;
    for &member in &members {
        // Asked about one package, cargo resolves the features that a user of that package alone would get.
        let tree =
            output_of(cargo().args(["tree", "--edges=normal,build", "--prefix=none", "--package", member]))?;
        let reached: Vec<&str> = tree.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
        faults.extend(layering_faults(member, &reached));
    }
    faults.extend(unshared_libraries()?);
    if !faults.is_empty() {
        return Err(faults.join("\n").into());
    }
    // A workspace build unifies features, and so hides one that a crate forgot to ask for.
    for member in members {
        // Quite alone it would build HiGHS again, since cc and bindgen would have fewer features. formats gives them
        // those, and asks no feature of lp-core.
        let companion = (member == "set-cover").then_some("--package=formats");
        show_and_run(cargo().args(["check", "--locked", "--package", member]).args(companion))?;
    }
    let package =
        ["package", "--workspace", "--exclude=python", "--exclude=xtask", "--no-verify", "--allow-dirty"];
    show_and_run(cargo().args(package).args(["--locked", "--quiet"]))?;
    println!("The layering holds, and each crate builds alone and can be packaged.");
    Ok(())
}

/// The libraries that a front end would compile again after a build of the workspace, because it asks for fewer of
/// their features. One such library low down costs a second build of HiGHS.
fn unshared_libraries() -> Result<Vec<String>> {
    let libraries = |scope: [&str; 2]| -> Result<BTreeSet<String>> {
        let tree = output_of(cargo().args(["tree", "--prefix=none", "--format={p} with [{f}]"]).args(scope))?;
        Ok(tree.lines().map(|line| line.trim_end_matches(" (*)").to_owned()).collect())
    };
    let mut faults = Vec::new();
    // A library that macros and build scripts use too is built twice, and one build could hide the other in a list.
    for edges in ["--edges=normal,build", "--edges=normal,no-proc-macro"] {
        let shared = libraries(["--workspace", &format!("{edges},dev")])?;
        for front_end in LAYERS[0] {
            let own = libraries([&format!("--package={front_end}"), edges])?;
            let fault =
                |library| format!("{front_end} builds {library}, but the workspace has more features");
            faults.extend(own.difference(&shared).map(fault));
        }
    }
    Ok(faults)
}

/// What is wrong with `member` depending, directly or not, on the packages in `reached`.
fn layering_faults(member: &str, reached: &[&str]) -> Vec<String> {
    let layer = |name: &str| LAYERS.iter().position(|layer| layer.contains(&name));
    // xtask must build before anything is installed, so it may use no crate of the product.
    let Some(own) = layer(member).or((member == "xtask").then_some(LAYERS.len())) else {
        return vec![format!("{member} has no layer; give it one in xtask/src/tidy.rs")];
    };
    let is_forbidden = |name: &&&str| {
        layer(name).is_some_and(|other| other <= own)
            || (**name == "highs-sys" && !WITH_HIGHS.contains(&member))
    };
    let mut faults: Vec<_> = reached
        .iter()
        .filter(is_forbidden)
        .map(|name| format!("{member} must not depend on {name}"))
        .collect();
    faults.sort();
    faults.dedup();
    faults
}

#[test]
fn a_broken_layering_is_named() {
    assert!(layering_faults("set-cover", &["lp-core", "highs-sys", "rayon"]).is_empty());
    assert_eq!(layering_faults("lsh", &["lp-core", "highs-sys"]), ["lsh must not depend on highs-sys"]);
    assert_eq!(layering_faults("lsh", &["formats", "text"]), ["lsh must not depend on formats"]);
    assert_eq!(layering_faults("lp-core", &["text"]), ["lp-core must not depend on text"]);
    assert_eq!(layering_faults("xtask", &["text"]), ["xtask must not depend on text"]);
    assert_eq!(layering_faults("newcomer", &[]).len(), 1);
}

//! A quick batch of the hunt that `docs/testing.md` describes.

use thrust_hunt::{ROUTES, Tools, hunt};

use crate::project::{Project, THRUSTC};

#[test]
fn every_route_gives_the_generator_s_answers() {
    let tools = Tools::new(THRUSTC.as_ref()).unwrap();
    let findings = hunt(0..12, &Vec::from_iter(&ROUTES), &tools);
    assert!(findings.is_empty(), "{}", findings.iter().map(|finding| finding.report()).collect::<String>());
}

#[test]
fn a_miscompilation_is_found() {
    let miscompile = format!("sed -i 's/ - / + /' main.thrust\nexec '{THRUSTC}' \"$@\"");
    let project = Project::new("").with_script("faulty", &miscompile);
    let findings = hunt(0..4, &[&ROUTES[0]], &Tools::new(&project.path("faulty")).unwrap());
    assert_eq!(findings[0].kind(), "a wrong answer");
}

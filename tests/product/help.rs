//! The help, and what a new user is told.

use crate::support::*;

#[test]
fn help_has_examples_and_shells_have_completions() {
    let printed = |arguments: [&str; 2]| faceloc().args(arguments).run().expect(0).out;
    assert!(printed(["detect", "--help"]).contains("Examples:"));
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = printed(["completions", shell]);
        assert!(script.contains("min-face"), "{shell}");
    }
}

#[test]
fn files_without_a_command_are_led_to_detect() {
    let folder = folder_of(&["photos/a.png"]);
    let refusal = |words: &[&str]| faceloc().args(words).current_dir(&folder).run().expect(2);
    refusal(&["photo.jpg"]).says(&["`faceloc detect photo.jpg`"]);
    refusal(&["--model", "yunet", "photos"]).says(&["`faceloc detect --model yunet photos`"]);
    refusal(&["$(a b).jpg"]).says(&["`faceloc detect PATH...`"]);
    refusal(&["docter"]).says(&["'doctor'"]);
}

#[test]
fn photos_without_faces_get_one_hint_at_the_end() {
    let folder = folder_of(&["face.png"]);
    folder.put("none.png", fixture("samples/expected.png"));
    let hint = |flags: &str| {
        let ran = folder.detect(&format!("none.png face.png none.png {flags}"));
        ran.expect(0).err
    };
    let plain = hint("");
    assert!(plain.starts_with("faceloc: no face was found in 2 of 3 images; for small faces"));
    assert_eq!(plain.lines().count(), 1);
    assert!(hint("--upsample=1").contains("about 40 pixels, try --model yunet or --upsample 2"));

    assert_eq!(hint("--quiet"), "");
    assert_eq!(hint("--larger-than=50"), "");
    assert_eq!(folder.detect("face.png").err, "");
}

#[test]
fn a_folder_with_no_image_gets_a_hint() {
    let folder = empty_folder();
    folder.write("notes.txt", "not a photo");
    let ran = folder.detect(".").expect(0);
    ran.says(&["no image was found among 1 file; --video also"]);

    folder.put("face.png", fixture("face.png"));
    assert_eq!(folder.detect(".").err, "");
}

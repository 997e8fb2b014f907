use agent_authz::{Mark, Outcome};

use crate::{explore::*, world::*};

#[test]
fn a_secret_that_was_read_blocks_each_send_that_begins_later() {
    ends_in(STOPPED, |world| {
        against(
            || assert_eq!(run(world.left.check(read(".env"))), "allow"),
            || run(world.right.check(send())),
        )
    });
}

#[test]
fn a_session_that_is_opened_twice_at_once_loses_no_label() {
    ends_in(["deny"], |world| {
        let read_in_new = |side, path| run(world.side(side).session("new").unwrap().check(read(path)));
        assert_eq!(both(|| read_in_new(0, ".env"), || read_in_new(1, "notes")), ("allow", "allow"));
        run(world.right.session("new").unwrap().check(send()))
    });
}

/// The read is permitted first, and the write may land before it does.
#[test]
fn a_file_that_is_labelled_during_a_read_labels_the_reader() {
    ends_in([(Began::Before, false), (Began::Before, true), (Began::After, true)], |world| {
        let writer = world.left.session("writer").unwrap();
        run(writer.check(read(".env")));
        let reading = permit(world.right.check(read("notes")));
        let is_secret = || reading.finish(Outcome::ok("text")).unwrap().label().has(&Mark::Secret);
        against(|| drop(permit(writer.check(write("notes")))), is_secret)
    });
}

#[test]
fn files_that_are_labelled_at_once_all_keep_their_labels() {
    ends_in([["deny"; 2]], |world| {
        let written = all(|side| {
            let writer = world.side(side).session(&format!("writer {side}")).unwrap();
            [read(".env"), write(&format!("copy-{side}"))].map(|action| run(writer.check(action)))
        });
        assert_eq!(written, [["allow"; 2]; 2]);
        [0, 1].map(|side| {
            let reader = world.side(side + 1).session(&format!("reader {side}")).unwrap();
            run(reader.check(read(&format!("copy-{side}"))));
            run(reader.check(send()))
        })
    });
}

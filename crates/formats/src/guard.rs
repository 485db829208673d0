//! Calls into libraries that panic on damaged files.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

type Hook = Box<dyn Fn(&PanicHookInfo<'_>) + Send + Sync>;

/// A panic hook that calls `hook`, except for the panics of third-party parsers, which this crate turns into errors.
/// A program that does not [install](panic::set_hook) it gets the same errors, and the panics' text as well.
pub fn quiet_panic_hook(hook: Hook) -> Hook {
    Box::new(move |info| {
        if !IS_GUARDED.get() {
            hook(info);
        }
    })
}

/// Runs `call`, and turns a panic on this thread into its message.
pub(crate) fn contain_panic<T>(call: impl FnOnce() -> T) -> Result<T, String> {
    let was_guarded = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(was_guarded);
    result.map_err(|payload| match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().map_or_else(String::new, |&message| message.into()),
    })
}

#[test]
fn only_a_parsers_panic_is_kept_from_the_hook() {
    thread_local! {
        static SEEN: Cell<u32> = const { Cell::new(0) };
    }
    let earlier = panic::take_hook();
    panic::set_hook(quiet_panic_hook(Box::new(move |info| {
        SEEN.set(SEEN.get() + 1);
        earlier(info);
    })));
    assert_eq!((contain_panic::<()>(|| panic!("damaged")), SEEN.get()), (Err("damaged".into()), 0));
    assert!(panic::catch_unwind(|| panic!("a fault of our own")).is_err());
    assert_eq!(SEEN.get(), 1);
}

//! Reports of any kind under one type.

use std::any::Any;
use std::fmt;

use guard_core::{Report, ReportOf, Verifier};
use serde::ser::Error as _;
use serde::{Serialize, Serializer};

/// A report whose kind is known only at run time.
pub type AnyReport = Report<Erased, Erased>;

/// A kind's counterexample or further fields. It serialises as the value does, and shows a counterexample as text.
pub struct Erased {
    value: Box<dyn Any + Send + Sync>,
    to_json: fn(&dyn Any) -> serde_json::Result<serde_json::Value>,
    show: fn(&dyn Any, &mut fmt::Formatter<'_>) -> fmt::Result,
}

impl Erased {
    /// Hides the kind of `report`.
    pub fn report<V: Verifier + 'static>(report: ReportOf<V>) -> AnyReport {
        let counterexample = |value| Self {
            show: |value, f| value.downcast_ref::<V::Counterexample>().map_or(Ok(()), |value| write!(f, "{value}")),
            ..Self::new(value)
        };
        report.map(counterexample, Self::new)
    }

    fn new<T: Serialize + Send + Sync + 'static>(value: T) -> Self {
        Self {
            value: Box::new(value),
            to_json: |value| serde_json::to_value(value.downcast_ref::<T>()),
            show: |_, _| Ok(()),
        }
    }

    /// The value, if it is a `T`.
    pub fn downcast_ref<T: 'static>(&self) -> Option<&T> {
        self.value.downcast_ref()
    }
}

impl Serialize for Erased {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.to_json)(&*self.value).map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl fmt::Display for Erased {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.show)(&*self.value, f)
    }
}

impl fmt::Debug for Erased {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.to_json)(&*self.value).map_err(|_| fmt::Error).and_then(|json| write!(f, "{json}"))
    }
}

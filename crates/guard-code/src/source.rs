//! The artifact: the text of a Python module.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use guard_core::{Artifact, Error, Lines, Reason, Span, Watchdog, text};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::package::{Facts, Home, Package, neighbours};
use crate::program::{Module, Provenance, provenance};
use crate::project::with_stack;
use crate::syntax::{Origin, Tree, lists};

/// A module lies in no more folders than this.
const DEEPEST_PATH: usize = 64;

/// The packages outside the standard library that are modelled.
const CONTRACT_PACKAGES: &str = "attr attrs deal icontract pydantic typing_extensions";

fn is_modelled(module: &str) -> bool {
    provenance(module) != Provenance::Foreign || lists(CONTRACT_PACKAGES, module)
}

/// Python source, which may stand in a Markdown fence. It is parsed once, when first needed, and never run.
///
/// In JSON it is the text, or else `{"main": PATH, "modules": {PATH: TEXT, ...}}` for one module of a project.
#[derive(Clone)]
pub struct Source {
    text: Arc<str>,
    module: Arc<OnceLock<Result<Module, Error>>>,
    tree: Arc<OnceLock<Result<Tree, Error>>>,
    facts: Arc<OnceLock<Option<Facts>>>,
    /// The modules that Python finds before it looks in its own library.
    neighbours: Arc<[String]>,
    home: Option<Home>,
}

/// One module of a project, in JSON.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Among {
    main: String,
    modules: BTreeMap<String, Arc<str>>,
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let home = self.home.as_ref().filter(|home| !home.sought().is_empty());
        // Of a module that hides one of the library, only the name matters.
        let hiding = self.neighbours.iter().filter(|it| is_modelled(it) && self.text.contains(it.as_str()));
        let mut modules: BTreeMap<_, _> = hiding.map(|name| (format!("{name}.py"), "".into())).collect();
        if home.is_none() && modules.is_empty() {
            return self.text.serialize(serializer);
        }
        modules.extend(home.into_iter().flat_map(Home::modules).map(|(path, it)| (path, it.text.clone())));
        let main = home.map_or("main.py", |home| &home.path).to_owned();
        modules.insert(main.clone(), self.text.clone());
        Among { main, modules }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Source {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> de::Visitor<'de> for Either {
            type Value = Source;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string, or `main` and `modules`")
            }

            fn visit_str<E>(self, text: &str) -> Result<Source, E> {
                Ok(text.into())
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Source, A::Error> {
                let Among { main, modules } = Among::deserialize(de::value::MapAccessDeserializer::new(map))?;
                Source::among(&main, modules).map_err(|error| de::Error::custom(error.message))
            }
        }
        deserializer.deserialize_any(Either)
    }
}

/// A function or a method that a [`Source`] defines outside any other function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// What [`CodeSpec::function`](crate::CodeSpec::function) calls it.
    pub name: String,
    /// The place of its name.
    pub span: Span,
    /// Whether each parameter has a type, as a check needs. A method of `self` alone needs a return type.
    pub is_annotated: bool,
}

/// Whether a function has the types that a check needs. `params` says of each parameter but the receiver whether it has one.
pub(crate) fn is_annotated(params: impl Iterator<Item = bool>, is_method: bool, has_result: bool) -> bool {
    params.reduce(|all, one| all && one).unwrap_or(!is_method || has_result)
}

impl Source {
    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The module at the path `main` of a project, which has each of `modules` at its path.
    ///
    /// ```
    /// use guard_code::{CodeSpec, Source};
    /// use guard_core::{Spec, Verdict, Verifier};
    ///
    /// let users = "def name() -> str | None: return None";
    /// let greet = "from .users import name\ndef greet() -> str:\n    return (name() or 'you').title()";
    /// let source = Source::among("app/greet.py", [("app/users.py", users), ("app/greet.py", greet)])?;
    /// assert!(CodeSpec::new().for_scan().compile()?.verify(&source)?.is_proved());
    /// # Ok::<(), guard_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Artifact` if `main` is not among the paths, or if one of them is not that of a module.
    pub fn among<P: Into<String>, T: Into<Self>>(
        main: &str,
        modules: impl IntoIterator<Item = (P, T)>,
    ) -> Result<Self, Error> {
        let plain = |path: &str| path.replace('\\', "/").trim_start_matches("./").to_owned();
        let modules: BTreeMap<String, Self> =
            modules.into_iter().map(|(path, text)| (plain(&path.into()), text.into())).collect();
        let is_module = |path: &str| {
            (path.ends_with(".py") || path.ends_with(".pyi"))
                && path.split('/').all(|it| !it.is_empty() && it != "..")
                && path.split('/').count() <= DEEPEST_PATH
        };
        if let Some(path) = modules.keys().find(|path| !is_module(path)) {
            return Err(Error::artifact(format!("`{path}` is not the relative path of a `.py` or `.pyi` file")));
        }
        let own = modules
            .get(&plain(main))
            .ok_or_else(|| Error::artifact(format!("`main` is `{main}`, which is not among `modules`")))?;
        let main = plain(main);
        // Python looks first in the nearest folder around a script that is no package.
        let mut folders = main.rmatch_indices('/').map(|(at, _)| &main[..=at]);
        let folder = folders.find(|it| !modules.contains_key(&format!("{it}__init__.py"))).unwrap_or_default();
        let inside = modules.iter().filter_map(|(path, it)| Some((path.strip_prefix(folder)?.to_owned(), it.clone())));
        let siblings = Package::of_texts(&inside.collect());
        let placed = own.clone().at(Home::new(Arc::new(Package::of_texts(&modules)), main.clone()));
        let neighbours = [&placed.neighbours, siblings.top_level()].concat();
        Ok(placed.beside(neighbours))
    }

    /// This source as a module of a project.
    pub(crate) fn at(self, home: Home) -> Self {
        let neighbours = home.top_level().to_vec();
        Self { home: Some(home), ..self.beside(neighbours) }
    }

    /// The same text, whose tree is parsed once for both. What the executor makes of it goes when the copy does.
    #[cfg(feature = "folders")]
    pub(crate) fn sharing_tree(&self) -> Self {
        Self { module: Arc::default(), ..self.clone() }
    }

    pub(crate) fn home(&self) -> Option<&Home> {
        self.home.as_ref()
    }

    /// There are none if it does not parse.
    pub(crate) fn facts(&self) -> Option<&Facts> {
        self.facts.get_or_init(|| with_stack(|| Some(Facts::of(&self.tree().ok()?.body)))).as_ref()
    }

    /// Names the modules that Python finds before its own library, such as the files beside a script. If the source imports
    /// one that has the name of a module of the library, its checks are `unknown`.
    #[must_use]
    pub fn beside(mut self, modules: impl IntoIterator<Item = String>) -> Self {
        self.neighbours = modules.into_iter().collect();
        self
    }

    /// Why the library is not what this source imports, if it is not.
    pub(crate) fn shadowing(&self, watchdog: &Watchdog) -> Result<Option<Reason>, Error> {
        let module = self.module(watchdog)?;
        let imports = if self.neighbours.is_empty() { &[][..] } else { module.imported_roots() };
        let shadowed =
            imports.iter().find(|(root, _)| self.neighbours.iter().any(|it| it == root) && is_modelled(root));
        Ok(shadowed.map(|(root, at)| {
            let reason = Reason::unsupported(format!("`{root}` is a module of this project, and not the library's"));
            reason.hint("Give that module another name.").at(Span::new(&self.text, at.start as usize..at.end as usize))
        }))
    }

    pub(crate) fn parse_as(&self, origin: Origin, watchdog: &Watchdog) -> Result<Module, Error> {
        Module::parse(self.text.clone(), origin, watchdog)
    }

    pub(crate) fn module(&self, watchdog: &Watchdog) -> Result<&Module, Error> {
        self.module.get_or_init(|| self.parse_as(Origin::Artifact, watchdog)).as_ref().map_err(Error::clone)
    }

    pub(crate) fn tree(&self) -> Result<&Tree, Error> {
        self.tree.get_or_init(|| Tree::parse(self.text.clone())).as_ref().map_err(Error::clone)
    }

    /// Everything that can be checked, in order.
    ///
    /// ```
    /// let source = guard_code::Source::from("def one(x): ...\nclass Pair:\n    def two(self, y: int): ...\n");
    /// let found: Vec<_> = source.functions()?.into_iter().map(|found| (found.name, found.is_annotated)).collect();
    /// assert_eq!(found, [("one".into(), false), ("Pair.two".into(), true)]);
    /// # Ok::<(), guard_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// `Artifact` if the text is not Python, and `Limit` if it is too large or too deep.
    pub fn functions(&self) -> Result<Vec<Definition>, Error> {
        let lines = Lines::new(&self.text);
        let definition = |found: &crate::program::Defined| {
            let function = &found.function;
            let is_static =
                function.decorators.iter().any(|decorator| decorator.name().is_some_and(|name| name == "staticmethod"));
            let params = function.params.get((found.class.is_some() && !is_static).into()..).unwrap_or_default();
            let annotated = params.iter().map(|param| param.annotation.is_some());
            let is_annotated = is_annotated(annotated, found.class.is_some(), function.returns.is_some());
            Definition {
                name: found.name.clone(),
                span: lines.span(function.at.start as usize..function.at.end as usize),
                is_annotated,
            }
        };
        Ok(self.module(&Watchdog::default())?.definitions.all.iter().map(definition).collect())
    }
}

impl<T: Into<Arc<str>>> From<T> for Source {
    fn from(text: T) -> Self {
        let (module, tree, facts, neighbours) = Default::default();
        Self { text: text.into(), module, tree, facts, neighbours, home: None }
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.text).finish()
    }
}

impl Artifact for Source {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self, Error> {
        text::decode(bytes).map(Self::from)
    }

    fn lying_at(self, path: &Path) -> Result<Self, Error> {
        Ok(if path.is_file() { self.beside(neighbours(path)?) } else { self })
    }

    fn source(&self) -> Option<Cow<'_, str>> {
        Some(Cow::Borrowed(&self.text))
    }
}

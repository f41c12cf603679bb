//! Whether `kubectl get` may print the values that a cluster's objects give to the environment.

use super::arguments::Invocation;
use crate::shell::Shell;
use crate::text::{self, is_listed};

/// The kinds of object that hold no container. A config map is, by its definition, not for what is confidential.
const PLAIN_KINDS: &str = "no node nodes ns namespace namespaces svc service services ep endpoints endpointslices ing ingress \
    ingresses ev event events pv persistentvolume persistentvolumes pvc persistentvolumeclaim persistentvolumeclaims sc \
    storageclass storageclasses crd crds hpa pdb netpol networkpolicy networkpolicies sa serviceaccount serviceaccounts role \
    roles rolebinding rolebindings clusterrole clusterroles clusterrolebinding clusterrolebindings quota resourcequota \
    limitrange cm configmap configmaps";
/// The fields under which no variable's value lies.
const PLAIN_FIELDS: &str = "status name namespace labels creationTimestamp uid kind image replicas nodeName nodeSelector ports \
    resources schedule selector serviceAccountName tolerations";

impl Shell<'_> {
    /// Checks printing objects in the `format` that `-o` names.
    pub(super) fn shows_objects(&mut self, call: &Invocation, format: &str) {
        let named = call.operands.iter().enumerate().filter(|(at, operand)| *at == 0 || operand.text.contains('/'));
        let mut kinds = named.flat_map(|(_, operand)| operand.text.split('/').next().unwrap_or("").split(','));
        let are_plain = !call.operands.is_empty()
            && call.operands.iter().all(|operand| !text::has(&operand.text, text::Hole::Split))
            && kinds.all(|kind| is_listed(PLAIN_KINDS, kind));
        if !are_plain && (call.has("--template") || !picks_plain_fields(format)) {
            self.give_up(call.at, "this may print the environment of a cluster's containers");
        }
    }
}

fn picks_plain_fields(format: &str) -> bool {
    match format.split_once('=') {
        _ if !text::is_known(format) => false,
        Some(("jsonpath" | "jsonpath-as-json", template)) => {
            let mut actions = template.split('{').skip(1).map(|action| action.split('}').next().unwrap_or("").trim());
            let is_text =
                |action: &str| action.starts_with('"') && action.ends_with('"') && action.matches('"').count() == 2;
            template.contains('{')
                && actions.all(|action| {
                    action == "end" || action.starts_with("range ") || is_text(action) || is_plain_path(action)
                })
        }
        Some(("custom-columns", columns)) => {
            columns.split(',').all(|column| column.split_once(':').is_some_and(|(_, path)| is_plain_path(path)))
        }
        Some(_) => false,
        None => matches!(format, "name" | "wide"),
    }
}

/// Whether the JSONPath `path` goes through a plain field, outside any bracket.
fn is_plain_path(path: &str) -> bool {
    let outside: String = path.split('[').map(|part| part.split_once(']').map_or(part, |(_, after)| after)).collect();
    path.split('[').skip(1).all(|part| part.matches(']').count() == 1)
        && !outside.contains([' ', '$', '@', '\\'])
        && outside.split('.').any(|field| is_listed(PLAIN_FIELDS, field))
}

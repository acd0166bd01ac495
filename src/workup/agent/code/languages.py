"""The languages whose structure we read. A new one is a grammar package and an entry in LANGUAGES."""

from dataclasses import dataclass
from posixpath import splitext


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    """As written after a Markdown fence."""
    grammar: str
    """The `module:function` that gives the tree-sitter grammar."""
    query: str
    """Captures @function or @class with its @name, @body and perhaps @owner; and @import."""


_PYTHON = """
(function_definition name: (_) @name body: (_) @body) @function
(class_definition name: (_) @name body: (_) @body) @class
[(import_statement) (import_from_statement) (future_import_statement)] @import
"""
_CLOSURE = "[(arrow_function body: (_) @body) (function_expression body: (_) @body)]"
_JAVASCRIPT = f"""
(function_declaration name: (_) @name body: (_) @body) @function
(generator_function_declaration name: (_) @name body: (_) @body) @function
(method_definition name: (_) @name body: (_) @body) @function
(variable_declarator name: (identifier) @name value: {_CLOSURE}) @function
(pair key: (property_identifier) @name value: {_CLOSURE}) @function
(assignment_expression left: (member_expression property: (_) @name) right: {_CLOSURE}) @function
(class_declaration name: (_) @name body: (_) @body) @class
(import_statement) @import
(variable_declarator value: (call_expression function: (identifier) @call (#eq? @call "require"))) @import
"""
_TYPESCRIPT = f"""{_JAVASCRIPT}
(public_field_definition name: (_) @name value: {_CLOSURE}) @function
(abstract_class_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class
"""
_GO = """
(function_declaration name: (_) @name body: (_) @body) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name body: (_) @body) @function
(type_spec name: (_) @name type: (_) @body) @class
(import_declaration) @import
"""
_RUST = """
(function_item name: (_) @name body: (_) @body) @function
(impl_item type: (_) @name body: (_) @body) @class
(struct_item name: (_) @name body: (_) @body) @class
(enum_item name: (_) @name body: (_) @body) @class
(trait_item name: (_) @name body: (_) @body) @class
(mod_item name: (_) @name body: (_) @body) @class
(use_declaration) @import
"""
_JAVA = """
(method_declaration name: (_) @name body: (_) @body) @function
(constructor_declaration name: (_) @name body: (_) @body) @function
(class_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class
(record_declaration name: (_) @name body: (_) @body) @class
(import_declaration) @import
"""

LANGUAGES = {
    (".py", ".pyi"): Language("python", "tree_sitter_python:language", _PYTHON),
    (".js", ".jsx", ".mjs", ".cjs"): Language("javascript", "tree_sitter_javascript:language", _JAVASCRIPT),
    (".ts", ".mts", ".cts"): Language(
        "typescript", "tree_sitter_typescript:language_typescript", _TYPESCRIPT
    ),
    (".tsx",): Language("tsx", "tree_sitter_typescript:language_tsx", _TYPESCRIPT),
    (".go",): Language("go", "tree_sitter_go:language", _GO),
    (".rs",): Language("rust", "tree_sitter_rust:language", _RUST),
    (".java",): Language("java", "tree_sitter_java:language", _JAVA),
}


def language_of(path: str) -> Language | None:
    suffix = splitext(path)[1]
    return next((language for suffixes, language in LANGUAGES.items() if suffix in suffixes), None)

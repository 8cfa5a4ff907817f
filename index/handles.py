"""Loops that run inside the JVM, composed from Java's method handles.

A call from Python costs microseconds, and Lucene's API takes two for every posting. A composed
loop is one call in all, and the JVM compiles it as it would Java source.
"""

from typing import Any

from autocast.index.jvm import cast, java, java_class

Handle = Any

_PRIMITIVES = {"void": "V", "boolean": "Z", "int": "I", "long": "J"}


def method(owner: str, name: str, *parameters: str, returns: str = "void") -> Handle:
    """A public method, or a constructor if `name` is `new`. Classes go by their Java names."""
    lookup, kind = _handles().publicLookup(), _method_type(returns, *parameters)
    if name == "new":
        return lookup.findConstructor(java_class(owner), kind)
    return lookup.findVirtual(java_class(owner), name, kind)


class Routine:
    """Builds expressions over one list of parameters, for which `parameters` stand."""

    def __init__(self, *classes: str) -> None:
        self._type = _method_type("void", *classes)
        self.parameters = [
            self._over_parameters(_handles().identity(java_class(name)), [place])
            for place, name in enumerate(classes)
        ]

    def call(self, target: Handle, *arguments: Handle) -> Handle:
        """`target(*arguments)`, with casts as needed."""
        for place, argument in reversed(list(enumerate(arguments))):
            value = _returning(target.type().parameterType(place), argument)
            target = _handles().collectArguments(target, place, value)
        return self._over_parameters(target, list(range(len(self.parameters))) * len(arguments))

    def nothing(self, kind: str) -> Handle:
        """The zero or null of a class."""
        return self._over_parameters(_handles().zero(java_class(kind)), [])

    def _over_parameters(self, target: Handle, order: list[int]) -> Handle:
        kind = self._type.changeReturnType(cast("java.lang.Class", target.type().returnType()))
        return _handles().permuteArguments(target, kind, *order)


def in_turn(first: Handle, *rest: Handle) -> Handle:
    first = _handles().dropReturn(first)
    return _handles().foldArguments(in_turn(*rest), first) if rest else first


def repeat(times: Handle, *steps: Handle) -> Handle:
    body = _handles().dropArguments(in_turn(*steps), 0, java_class("int"))
    return _handles().countedLoop(_returning(java_class("int"), times), None, body)


def repeat_while(condition: Handle, *steps: Handle) -> Handle:
    return _handles().whileLoop(None, condition, in_turn(*steps))


def choose(condition: Handle, if_true: Handle, if_false: Handle) -> Handle:
    return _handles().guardWithTest(condition, if_true, if_false)


def compiled_apart(handle: Handle) -> Handle:
    """The JVM specialises a handle's code only once it is often reached through an invoker."""
    return _handles().exactInvoker(handle.type()).bindTo(handle)


def run(routine: Handle, *arguments: Any) -> None:
    """Python's integers arrive as `java.lang.Integer`."""
    values = java("java.util.ArrayList")()
    for argument in arguments:
        values.add(argument)
    routine.invokeWithArguments(values)


def _handles() -> Any:
    return java("java.lang.invoke.MethodHandles")


def _method_type(*classes: str) -> Any:
    returns, *parameters = (_PRIMITIVES.get(c) or f"L{c.replace('.', '/')};" for c in classes)
    parse = java("java.lang.invoke.MethodType").fromMethodDescriptorString
    return parse(f"({''.join(parameters)}){returns}", None)


def _returning(kind: Any, handle: Handle) -> Handle:
    wanted = handle.type().changeReturnType(cast("java.lang.Class", kind))
    return _handles().explicitCastArguments(handle, wanted)

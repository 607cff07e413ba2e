"""Compiled code, by numba. To write some:

- `@kernel` marks a function that Python calls. `@inner` and `@inlined` ones have no entry from it.
- numba optimises a function anew inside each kernel that calls it. So a large one is `@addressed`,
  and reached through `call_at`. A large tuple travels by `pointer_to`.
- Kernels release the GIL, so chains run on threads. Those in a loop allocate nothing: pass a named
  tuple that holds the working memory, one for each thread.
- `load` and `store` move 64 bytes and check no bounds: pad rows with `padded`, and allocate with
  `aligned`.
- A `@vectorised` function is a formula on whole vectors. It runs once, while compiling, and has
  `where` in place of branches.
- Functions made by one factory for the same argument types need distinct `__qualname__`s.
- Compile in a sampler's `prepare`, with `compile_for`, so that it stays off the clock.
"""

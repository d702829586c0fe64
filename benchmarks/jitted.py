"""Call JAX at its best: compiled, with inputs and outputs that stay in its own memory."""

import jax

jax.config.update("jax_enable_x64", True)


def jitted_call(function, args):
    static = [k for k, arg in enumerate(args) if isinstance(arg, int)]
    placed = [arg if k in static else jax.device_put(arg) for k, arg in enumerate(args)]
    compiled = jax.jit(function, static_argnums=static)

    def call():
        result = compiled(*placed)
        # All results are ready together, and walking through them would add to JAX's time.
        (result[0] if isinstance(result, tuple) else result).block_until_ready()
        return result

    return call

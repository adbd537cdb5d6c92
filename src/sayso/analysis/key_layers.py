"""The layers that may set a settings key, for the keys that some layers may not set."""

from sayso.settings.layers import MANAGED_LAYERS, TRUSTED_LAYERS

_TRUSTED_KEYS = (
    *("autoMode", "skipAutoPermissionPrompt", "sandbox.allowAppleEvents", "sandbox.ripgrep"),
    *("sandbox.filesystem.disabled", "sandbox.network.strictAllowlist"),
)
_MANAGED_KEYS = (
    *("allowManagedPermissionRulesOnly", "allowManagedHooksOnly", "allowManagedMcpServersOnly"),
    *("strictPluginOnlyCustomization", "disableSideloadFlags", "policyHelper"),
    *("forceRemoteSettingsRefresh", "sandbox.bwrapPath", "sandbox.socatPath"),
    *("sandbox.network.allowManagedDomainsOnly", "sandbox.filesystem.allowManagedReadPathsOnly"),
)
LAYERS_BY_KEY: frozendict[str, tuple[str, ...]] = frozendict(
    **dict.fromkeys(("useAutoModeDuringPlan", "skipDangerousModePermissionPrompt"), (*TRUSTED_LAYERS, "local")),
    **dict.fromkeys(_TRUSTED_KEYS, TRUSTED_LAYERS),
    **dict.fromkeys(_MANAGED_KEYS, MANAGED_LAYERS),
)

// Keyboard shortcuts, on any keyboard layout. A control declares its own in `aria-keyshortcuts`.

const SHORTCUT_CHARACTER_PATTERN = /^[A-Z0-9/]$/;
const NON_LATIN_PATTERN = /^[^\p{ASCII}\p{Script=Latin}]/u;

/**
 * Returns the key of `event` as `aria-keyshortcuts` spells it, such as "1", "A", "Shift+A" or "Escape".
 *
 * The typed character decides if it can be a shortcut, so that the letters follow an AZERTY or Dvorak layout. Otherwise
 * the key's position does: AZERTY types "&" with the key 1, and a Russian layout types "ч" with the key X.
 */
export function getShortcutName(event) {
  const character = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const key = SHORTCUT_CHARACTER_PATTERN.test(character) ? character : (getPositionName(event) ?? character);
  // Shift counts only with letters, because some keyboard layouts need it to type digits.
  return event.shiftKey && /^[A-Z]$/.test(key) ? `Shift+${key}` : key;
}

/** Returns the character that a US layout has at the position of the key of `event`, if that may stand in for it. */
function getPositionName({ key, code, shiftKey }) {
  if (code.startsWith("Digit") && !shiftKey) return code.at(-1);
  if (code.startsWith("Key") && NON_LATIN_PATTERN.test(key)) return code.at(-1);
  return code === "Slash" && !shiftKey ? "/" : undefined;
}

/** Returns whether `element` is a field into which keys type text. */
export function isTextField(element) {
  return element.matches("input:not([type=checkbox])");
}

/** Activates the visible control whose `aria-keyshortcuts` matches the key of `event`, if there is one. */
export function activateShortcut(event) {
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(getShortcutName(event))}"]`);
  if (!control || control.closest("[hidden]")) return;
  event.preventDefault();
  if (isTextField(control)) control.focus();
  else control.click();
}

// Package checkpoint records what each chat's patches and commands do to a checkout, and plans taking it back.
// It never writes to a checkout.
//
// A step is named by the checkout's folder, an opaque key for the chat, and an id. A patch and a command with the
// same id are one step. A runner opens one [Store] in its state folder, and calls:
//
//   - [Store.Prepare] when a chat opens a checkout, to take the first checkpoint in the background.
//   - [Store.Begin] just before it starts a command, and [Store.End] as soon as the command has exited,
//     whether or not anyone is polling it. After a restart, [Store.Running] lists the commands
//     that still need their End. Neither call fails: [Outcome] says what was not covered.
//   - [Store.Record] around every transaction that it writes itself, be it a patch or an undo.
//   - [Store.Steps], [Store.Files] and [Store.Diff] to show a chat's work.
//   - [Store.PlanUndo] under the checkout's lock. It then writes the plan's edits inside a Record,
//     which makes the undo a step that can be undone in its turn.
//
// The store removes expired steps and unused copies by itself.
package checkpoint

{{- /* typeName names a type as someone who writes YAML knows it. */ -}}
{{- define "typeName" -}}
{{- $known := dict
  "k8s.io/api/core/v1.ResourceList" "map of quantities, such as `cpu: 2`"
  "k8s.io/apimachinery/pkg/api/resource.Quantity" "quantity, such as `16Gi`"
  "k8s.io/apimachinery/pkg/apis/meta/v1.Duration" "duration, such as `15m`"
  "time.Duration" "integer, in nanoseconds"
-}}
{{- if hasKey $known .UID }}{{ get $known .UID }}
{{- else if .ValueType }}map of {{ template "typeName" .ValueType }}
{{- else if hasPrefix "[]" .UID }}list of {{ template "typeName" .UnderlyingType }}
{{- else if .IsBasic }}{{ markdownRenderTypeLink . }}
{{- else if and (or .Fields .EnumValues) (not (regexMatch `^k8s\.io/api(machinery)?/` .Package)) }}{{ markdownRenderLocalLink .Name }}
{{- else if .UnderlyingType }}{{ template "typeName" .UnderlyingType }}
{{- else }}{{ fail (print "the reference cannot name the type " .UID ": add it to typeName") }}
{{- end -}}
{{- end -}}

{{- /* cell puts a comment on one line of a table. */ -}}
{{- define "cell" }}{{ template "escaped" (regexReplaceAll `\s+` (trim .) " " | replace "|" `\|`) }}{{ end -}}

{{- /* escaped keeps Markdown from reading <name> as HTML and * as emphasis. Text between backticks stays as it is. */ -}}
{{- define "escaped" -}}
{{- range $i, $part := splitList "`" . -}}
{{- if mod $i 2 }}`{{ $part }}`{{ else }}{{ $part | replace "<" "&lt;" | replace "*" `\*` }}{{ end -}}
{{- end -}}
{{- end -}}
